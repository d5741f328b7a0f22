import type { SqlDatabase } from '../database/database.js';
import { type Fragment, identifier, join, raw, sql } from '../sql/fragment.js';
import type { View, ViewColumn } from '../sql/views.js';
import { codecs } from '../values/codecs.js';
import { maskExpression } from './mask-expression.js';
import { filterRight, lookupText, right, rightsQuery } from './rights-query.js';
import { type RowFilter, type SecuredColumn, type SecuredShape, sightsOf } from './secured-shape.js';

interface SourceColumn extends SecuredColumn {
  readonly expression: Fragment;
  /** It is somebody's own SQL, whose error could quote a hidden row. */
  readonly mayFail?: boolean;
}

/** A shape with the SQL that gives its values. */
export interface SecuredSource extends SecuredShape {
  /** Shown with every row that is. */
  readonly technical: readonly ViewColumn[];
  readonly columns: readonly SourceColumn[];
  readonly filters: readonly (RowFilter & { readonly expression: Fragment })[];
  /** Whose rows these are, for the restriction of processing. */
  readonly subject: { readonly table: string; readonly bsk: Fragment } | undefined;
  readonly from: Fragment;
  readonly where: Fragment;
}

export type Select = Pick<View, 'with' | 'columns' | 'from'>;

/** The rows and values that the current role, or a holder of `roles`, may see: the SQL twin of `visibleRow`. */
export function securedSelect(db: SqlDatabase, source: SecuredSource, roles?: readonly string[]): Select {
  const visible = isVisible(db, source);
  const select = (seenClearly: readonly SourceColumn[], gate: Fragment): Select => ({
    columns: [
      ...source.technical,
      ...source.columns.map((column) => {
        const seen = seenClearly.includes(column) ? column.expression : seenValue(db, source, column);
        // Postgres may test a reader's condition before ours.
        const expression = column.mayFail ? sql`case when ${visible} then ${seen} end` : seen;
        return { name: column.name, sqlType: codecs[column.type].sqlType, expression };
      }),
    ],
    from: sql`${source.from}\nwhere ${source.where} and ${gate} and ${visible}`,
  });
  const rights = rightsQuery(db, source, roles);
  const hiddenKey = source.columns.filter((column) => column.inKey && column.protected);
  if (hiddenKey.length === 0) return { ...select([], raw('true')), with: rights };

  // No index finds a masked value, so readers who see the key in all their rows get a branch without the mask.
  const keyIsClear = hiddenKey.map(({ id }) => sql`sight ->> ${id}::text = 'clear'`);
  const clear = right(sql`(${join(keyIsClear, ' and ')}) is true`);
  const [open, masked] = [select(hiddenKey, clear), select([], sql`not ${clear}`)];
  return {
    with: rights,
    columns: open.columns.map((column) => ({ ...column, expression: identifier('seen', column.name) })),
    from: sql`from (${selectText(open)}\nunion all\n${selectText(masked)}) seen`,
  };
}

export function selectText(select: Select): Fragment {
  const list = select.columns.map(({ name, expression }) => sql`${expression} as ${identifier(name)}`);
  return sql`${select.with ?? raw('')} select ${join(list, ',\n')}\n${select.from}`;
}

/** The grants that cover the row. `read` reaches a column of `rights`. */
function coveringGrants({ filters }: SecuredSource, read: (column: Fragment) => Fragment): Fragment {
  const passed = filters.map(({ type, expression }, position) => {
    const open = read(filterRight('open', position));
    const listing = sql`(${read(filterRight('listed', position))} ->> ${lookupText(type, expression)})::varbit`;
    return sql`coalesce(${listing} | ${open}, ${open})`;
  });
  return join(passed, ' & ');
}

function isVisible(db: SqlDatabase, source: SecuredSource): Fragment {
  const conditions = [right(raw('total > 0'))];
  for (const [position, { type, expression }] of source.filters.entries()) {
    const list = filterRight('short', position);
    conditions.push(sql`
      case when ${right(sql`${list} is null`)} then true
           else ${expression} = any(${right(list)}::${raw(codecs[type].sqlType)}[]) end`);
  }
  if (source.filters.length > 0) {
    conditions.push(sql`
      case when ${right(raw('short_lists_decide'))} then true
           else bit_count(${coveringGrants(source, right)}) > 0 end`);
  }
  if (source.subject) {
    conditions.push(sql`
      (${source.subject.bsk} <@ (select range_agg(int8range(bsk, bsk, '[]')) from ${db.name('adm', 'restricted_key')}
                                 where table_name = ${source.subject.table})) is not true`);
  }
  return join(conditions, ' and ');
}

/** A value is seen through the best sight that a grant covering this very row gives. */
function seenValue(db: SqlDatabase, source: SecuredSource, column: SourceColumn): Fragment {
  const { id, type, expression } = column;
  if (!column.protected) return expression;
  const covering = coveringGrants(source, (name) => sql`rights.${name}`);
  const best = sightsOf(type).map((sight) => {
    const giving = sql`(rights.giving ->> ${`${sight} ${id}`}::text)::varbit`;
    const grants = source.filters.length > 0 ? sql`${giving} & ${covering}` : giving;
    return sql`when bit_count(${grants}) > 0 then ${sight}::text`;
  });
  const values = sightsOf(type).map(
    (sight) => sql`when ${sight}::text then ${maskExpression(db, sight, type, sql`(${expression})`)}`,
  );
  return sql`
    case coalesce(${right(sql`nullif(coalesce(sight ->> ${id}::text, 'none'), 'varies')`)},
                  ${right(sql`case ${join(best, ' ')} end`)})
    ${join(values, ' ')} end`;
}
