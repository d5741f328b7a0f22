import { activity, currentInstant, readAt } from '@red/audit';
import { raw } from '@red/core/internal';
import { uniquePrefix } from '../../../test/support/adapters.js';

/** An application with a schema of its own, for which `app` stands in the SQL of a test. */
export async function application(
  db,
  definition = 'create table app.orders (id integer primary key, item text)',
) {
  const schema = uniquePrefix();
  const named = (text) =>
    text.replace(/\bapp\b/g, schema).replace(/\b(adm|history)\./g, (_, layer) => `${db.schema(layer)}.`);
  const run = (text) => db.transaction((tx) => tx.script(raw(named(text))), { keepSettings: true });
  const query = (text) => db.query(raw(named(text)));
  await run(`create schema app; ${definition}`);
  return {
    db,
    schema,
    named,
    run,
    query,
    orders: `${schema}.orders`,
    now: () => currentInstant(db),
    column: async (text) => (await query(text)).map((row) => Object.values(row)[0]),
    /** The values of each row at an instant, joined by colons. */
    at: async (instant, table = 'orders') =>
      (await readAt(db, `${schema}.${table}`, instant)).map((row) =>
        Object.values(row).map(String).join(':'),
      ),
    async role() {
      const role = uniquePrefix();
      await run(
        `create role ${role}; grant usage on schema app to ${role}; grant all on all tables in schema app to ${role}`,
      );
      return role;
    },
  };
}

export async function allPages(db, options) {
  const { entries, next } = await activity(db, options);
  return next ? [...entries, ...(await allPages(db, { ...options, after: next }))] : entries;
}

export const refusal = (code, details = {}) => ({ code, details });
export const denied = refusal('PERMISSION_DENIED', { sqlState: '42501' });
