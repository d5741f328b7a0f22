import { hash } from 'node:crypto';
import type { CheckedReader } from '../model/access/reader.js';
import { timeColumns } from '../model/records/version-query.js';
import { listFor } from './open-list.js';
import type { ReadScope } from './with-table.js';

/** A line starts with `bsk` and the domain. Then come the `timeColumns`, of which the last two change when it is closed. */
const [stampField, closedFields] = [
  2 + timeColumns.indexOf('tdate_from'),
  2 + timeColumns.indexOf('tdate_to'),
];

/**
 * Gives a digest of the versions that a reader sees today among those written up to a stamp. No later run of the table
 * changes it. A parent does, when it moves such versions into or out of a grant. `masked` are the columns that depend
 * on the grant.
 */
export async function seenDigest(
  scope: ReadScope,
  reader: CheckedReader,
  masked: readonly number[],
): Promise<(stamp: string) => bigint> {
  const { source, query } = await listFor(scope, { history: 'ever', orderBy: false }, reader);
  const sums = new Map<string, bigint>();
  await source.selectRows({ ...query, needed: masked, withTimes: true, isStreamed: true }, true, (lines) => {
    for (const line of lines) {
      const fields = line.split('\t');
      // A column that is added later is NULL in these versions, and must not change the digest.
      while (fields.at(-1) === '\\N' && fields.length > closedFields + 2) fields.pop();
      fields.splice(closedFields, 2);
      const stamp = fields[stampField] as string;
      // A sum does not depend on the order of the lines.
      sums.set(
        stamp,
        (sums.get(stamp) ?? 0n) + BigInt(`0x${hash('sha256', fields.join('\t')).slice(0, 16)}`),
      );
    }
  });

  const stamps = [...sums.keys()].sort();
  const totals = [0n];
  for (const stamp of stamps) totals.push((totals.at(-1) as bigint) + (sums.get(stamp) as bigint));
  return (stamp) => totals[stamps.findLastIndex((each) => each <= stamp) + 1] as bigint;
}
