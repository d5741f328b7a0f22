import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { rowFilter } from '../../model/table/secured-shape.js';
import type { SecuredSource } from '../secured/secured-source.js';
import { lacksSubject, type StoredMart } from './stored-mart.js';

/** True if readers get its rows from the function `mart_rows`, which runs its SQL as the owner and hides errors. */
export function runsAsOwner({ materialised, inline }: Pick<StoredMart, 'materialised' | 'inline'>): boolean {
  return !materialised && !inline;
}

export function martSource(db: SqlDatabase, mart: StoredMart): SecuredSource {
  const expression = (name: string): Fragment => identifier('v', name);
  const base = db.name('apb', mart.name);
  return {
    relation: `apv.${mart.name}`,
    description: mart.description,
    technical: [],
    columns: mart.columns.map(({ name, type, personal, sensitive, description }) => ({
      id: name,
      name,
      type,
      description,
      protected: personal || sensitive,
      inKey: mart.key.includes(name),
      expression: expression(name),
    })),
    filters: mart.columns
      .filter(({ name }) => mart.rowsBy.includes(name))
      .flatMap(({ name, type }) => rowFilter(name, name, type))
      .map((filter) => ({
        ...filter,
        expression: expression(filter.name),
        narrowed: (test) => test(expression(filter.name)),
      })),
    subject: mart.subject && { table: mart.subject.table, bsk: expression(mart.subject.bsk) },
    publicColumns: [],
    readsShards: false,
    hasJoins: false,
    rows: () => (runsAsOwner(mart) ? sql`${db.name('apb', 'mart_rows')}(null::${base}) v` : sql`${base} v`),
    // Without a subject, any row may be about a restricted person. So all rows are hidden while anybody is restricted.
    where: () =>
      lacksSubject(mart) ? sql`not exists (select from ${db.name('adm', 'restricted_key')})` : raw('true'),
  };
}
