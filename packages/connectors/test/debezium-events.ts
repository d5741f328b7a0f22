import { defineTable } from '@red/core';
import { versions } from '@red/historisation';

export const orders = defineTable({
  name: 'orders',
  key: ['id'],
  businessTime: 'timestamp',
  columns: { id: 'integer', state: 'text' },
});

export const start = Date.parse('2026-03-01T00:00:00Z');

const lsn = (number) => `00000027:${number.toString(16).padStart(8, '0')}:0001`;

/** The position that each connector gives the change with this number. They cross digits, files and transactions. */
export const positions = {
  postgresql: (n) => ({ lsn: 990 + 8 * n, sequence: `["${989 + 8 * n}","${990 + 8 * n}"]` }),
  mysql: (n) => ({ file: `bin.${999_999 + (n >> 2)}`, pos: n & 2 ? 1000 : 999, row: n & 1 ? 10 : 9 }),
  mariadb: (n) => ({ file: 'bin.000001', pos: 4 + n, row: 0 }),
  sqlserver: (n) => ({
    commit_lsn: lsn(9 + (n >> 2)),
    change_lsn: lsn(n >> 1),
    event_serial_no: 1 + (n & 1),
  }),
  db2: (n) => ({ commit_lsn: `${lsn(15 + (n >> 1))}00000000`, change_lsn: `${lsn(n)}00000000` }),
  oracle: (n) => ({
    commit_scn: String(99 + (n >> 2)),
    scn: String(9 + (n >> 2)),
    rs_id: `0x00000a.0001e240.00${n & 2 ? 'a0' : '9f'}`,
    ssn: n & 1,
  }),
};

/** An envelope for the change `n` of the log, made at `second`. */
export function event(op, row, second, n = second, { connector = 'postgresql', before, ...source } = {}) {
  return {
    before: op === 'd' ? row : (before ?? null),
    after: op === 'd' ? null : row,
    source: {
      connector,
      name: 'shop',
      ts_ms: start + second * 1000,
      snapshot: String(op === 'r'),
      db: 'sales',
      schema: 'public',
      table: 'orders',
      ...positions[connector]?.(n),
      ...source,
    },
    op,
    ts_ms: start + 999_000,
  };
}

const orderFields = { id: { type: 'int32' }, state: { type: 'string' } };

export function withSchema(payload, columns = orderFields) {
  const fields = Object.entries(columns).map(([field, schema]) => ({ ...schema, optional: true, field }));
  const row = (field) => ({
    type: 'struct',
    fields,
    optional: true,
    name: 'shop.public.orders.Value',
    field,
  });
  return {
    schema: { type: 'struct', fields: [row('before'), row('after'), { type: 'string', field: 'op' }] },
    payload,
  };
}

/** JSON in which a string such as `'#12'` stands for a number with exactly those digits. */
export const text = (value) => JSON.stringify(value).replace(/"#(-?[\d.e]+)"/g, '$1');

export const lines = (...events) =>
  Buffer.from(events.map((each) => (typeof each === 'string' ? each : text(each))).join('\n'));

export function base64Of(unscaled) {
  let bytes = 1;
  while (BigInt.asIntN(8 * bytes, unscaled) !== unscaled) bytes++;
  return Buffer.from(
    BigInt.asUintN(8 * bytes, unscaled)
      .toString(16)
      .padStart(2 * bytes, '0'),
    'hex',
  ).toString('base64');
}

export const secondOf = (time) => (time.startsWith('9999') ? '' : (Date.parse(time) - start) / 1000);

export async function statesOf(db, id, table = orders) {
  return (await versions(db, table, { id })).map(
    ({ row, from, to }) => `${row.state} [${secondOf(from)},${secondOf(to)})`,
  );
}
