import { createHash } from 'node:crypto';
import type { RejectRecord } from '../model/records/records.js';
import type { TableStores } from '../store/stores.js';

const pageSize = 5_000;
const digestOf = (record: string): string => createHash('sha256').update(record).digest('base64');

/** Tells whether an earlier run of an incremental source has rejected a record, which the source then gave again. */
export async function knownRejects(
  { staging, control }: TableStores,
  domain: string,
  cursorName: string,
): Promise<(record: string) => boolean> {
  const runs = await control.list({ domain, runs: [...(await staging.rejectCounts()).keys()] });
  const known = new Set<string>();
  for (const { run } of runs.filter(({ cursor, reversedBy }) => cursor?.name === cursorName && !reversedBy)) {
    let page: RejectRecord[] = [];
    do {
      page = await staging.rejects(run, { after: page.at(-1), limit: pageSize });
      for (const { record } of page) known.add(digestOf(record));
    } while (page.length === pageSize);
  }
  return (record) => known.has(digestOf(record));
}
