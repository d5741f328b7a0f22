import { type Fragment, raw } from '../sql/fragment.js';

// All settings are local to the transaction, so they work behind a pooler and leave the connection as it was.

/** With these, Postgres prints values as the codecs expect them. */
const outputSettings = Object.entries({ timezone: 'UTC', datestyle: 'ISO, YMD', extra_float_digits: '1' });

export const transactionSettings: readonly Fragment[] = [
  ...outputSettings.map(([name, value]) => `${name} = '${value}'`),
  'search_path = pg_catalog, pg_temp',
  'standard_conforming_strings = on',
  'client_min_messages = error',
  'jit = off',
].map((setting) => raw(`set local ${setting}`));

/** An expression that applies the output settings, for a single statement that runs outside `db.transaction`. */
export const valueSettings: Fragment = raw(
  outputSettings.map(([name, value]) => `pg_catalog.set_config('${name}', '${value}', true)`).join(' || '),
);
