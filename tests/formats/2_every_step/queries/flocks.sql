SELECT id, sheep / 2 AS lambs FROM {farms}
WHERE ST_Intersects(geom, ST_Transform(:area, 32631)) AND sheep >= :least ORDER BY id
