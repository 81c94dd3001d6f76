SELECT id FROM {wells} WHERE flow_lpm >= :least_lpm ORDER BY id
