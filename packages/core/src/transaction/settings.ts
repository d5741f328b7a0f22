import { type Fragment, raw } from '../sql/fragment.js';

// All are local to the transaction, so that they hold behind a pooler and leave a host's connection as it was.

/** With these, Postgres prints values as the codecs expect them. */
const ofValues = Object.entries({ timezone: 'UTC', datestyle: 'ISO, YMD', extra_float_digits: '1' });

export const transactionSettings: readonly Fragment[] = [
  ...ofValues.map(([name, value]) => `${name} = '${value}'`),
  'search_path = pg_catalog, pg_temp',
  'standard_conforming_strings = on',
  'client_min_messages = error',
  'jit = off',
].map((setting) => raw(`set local ${setting}`));

/** For a statement that is its own transaction: an expression to select, so that its values print as in any other. */
export const valueSettings: Fragment = raw(
  ofValues.map(([name, value]) => `pg_catalog.set_config('${name}', '${value}', true)`).join(' || '),
);
