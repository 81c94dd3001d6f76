"""What the policies and views beneath a relation make of a caller's settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from geocontract.backends.checks import Problem

IDENTITY = ("role", "search_path", "session_authorization")
"""These settings decide which table a name stands for, and whether it may be read."""
HIDDEN = Problem(
    ("table",),
    "row-security",
    "row-level security hides every row from this role",
    "add a policy that admits it, or connect as a role that one admits",
    breaks_calls=False,
)
BYPASSED = Problem(
    ("table",),
    "row-security",
    "its policies do not apply to this role, so a scope with `settings` is denied",
    "enable row-level security, connect as neither a superuser nor the table's owner, "
    "and read it only through views that have security_invoker",
    breaks_calls=False,
)

# `beneath` is a relation and all that gives it rows: its children, and what a view selects from.
# A view reads as its owner, a child's policies count only if it is named, and a materialized view
# holds a copy.
BENEATH = r"""
WITH RECURSIVE me AS (SELECT oid FROM pg_roles WHERE rolname = current_user),
beneath(oid, reader, is_child, is_copied) AS (
  SELECT $1::bigint::oid, oid, false, false FROM me
  UNION SELECT under, CASE WHEN by_owner THEN relowner ELSE me.oid END, step.is_child,
    is_copied OR relkind = 'm'
  FROM me, beneath JOIN pg_class c USING (oid), LATERAL (
    SELECT inhrelid, true FROM pg_inherits WHERE inhparent = c.oid
    UNION SELECT refobjid, false FROM pg_rewrite rule
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = rule.oid
    WHERE ev_class = c.oid AND ev_type = '1' AND refclassid = 'pg_class'::regclass
      AND refobjid <> c.oid) step(under, is_child),
  LATERAL (SELECT NOT EXISTS (SELECT FROM pg_options_to_table(reloptions)
    WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END) AS by_owner) _)
SELECT c.oid::bigint, is_child, is_copied, relkind::text, applies, rules.*,
  EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid) AS has_policies,
  EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND indnkeyatts > 1)
    AS has_composite_key
FROM beneath JOIN pg_class c USING (oid) JOIN pg_roles r ON r.oid = reader,
LATERAL (SELECT relrowsecurity AND NOT (is_child OR is_copied OR rolsuper OR rolbypassrls)
  AND (relforcerowsecurity OR NOT pg_has_role(reader, relowner, 'USAGE')) AS applies) _,
LATERAL (
  SELECT string_agg(DISTINCT text, ' ') AS text,
    bool_or(has_subquery OR is_users_own) AS is_opaque,
    bool_or(has_clock OR is_users_own OR provolatile <> 'i' AND proname <> 'current_setting')
      AS is_volatile
  FROM (
    SELECT pg_get_viewdef(c.oid), ev_action::text, false FROM pg_rewrite
    WHERE ev_class = c.oid AND ev_type = '1' AND relkind = 'v' AND NOT is_copied
    UNION ALL SELECT pg_get_expr(polqual, c.oid), polqual::text, polqual::text ~ 'SUBLINK'
    FROM pg_policy WHERE polrelid = c.oid AND applies AND polcmd IN ('r', '*') AND EXISTS (
      SELECT FROM unnest(polroles) named WHERE named = 0 OR pg_has_role(reader, named, 'USAGE'))
  ) rule(text, tree, has_subquery)
  CROSS JOIN LATERAL (SELECT tree ~ 'SQLVALUEFUNCTION' AS has_clock) clock
  LEFT JOIN LATERAL regexp_matches(tree, 'funcid (\d+)', 'g') called ON true
  LEFT JOIN pg_proc p ON p.oid = called[1]::oid
  CROSS JOIN LATERAL (SELECT pronamespace <> 'pg_catalog'::regnamespace AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
    AS is_users_own) origin) rules
"""


@dataclass(frozen=True, kw_only=True)
class RowSecurity:
    applies: bool
    is_bypassed: bool
    """Whether some table has policies that do not apply."""
    text: str
    """Of the views, and of the policies that apply."""
    is_opaque: bool
    """Whether those may read a setting that their text does not name."""
    has_composite_key: bool
    """Whether a key may be unique only together with what they filter by."""

    @classmethod
    def of(cls, beneath: Sequence[dict[str, Any]]) -> Self:
        """From the rows of `BENEATH`."""
        applies = any(each["applies"] for each in beneath)
        idle = [each for each in beneath if each["has_policies"] and not each["applies"]]
        return cls(
            applies=applies,
            is_bypassed=any(not (each["is_child"] and applies) for each in idle),
            text=" ".join(each["text"] or "" for each in beneath).lower(),
            is_opaque=any(each["is_opaque"] for each in beneath),
            has_composite_key=any(each["has_composite_key"] for each in beneath),
        )

    def may_read(self, settings: Iterable[str]) -> bool:
        return any(self.is_opaque or f"'{name.lower()}'" in self.text for name in settings)
