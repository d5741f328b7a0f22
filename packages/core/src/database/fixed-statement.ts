import type { Fragment } from '../sql/fragment.js';
import { raw, withLiterals } from '../sql/fragment.js';
import type { SqlDatabase, Statement } from './database.js';

/** A statement that is always the same under its name. It is built once for a database, and prepared. */
export function fixedStatement(db: SqlDatabase, name: string, build: () => Fragment): Statement {
  return db.slot(name, () => ({ ...raw(withLiterals(build())), repeated: true }), { shared: true });
}
