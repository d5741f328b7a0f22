import { createHash } from 'node:crypto';
import type { RejectRecord } from '../../model/records/records.js';
import { sizes } from '../../model/sizes.js';
import type { TableStores } from '../../store/stores.js';

const digestOf = (record: string): string => createHash('sha256').update(record).digest('base64');

/** Gives a function that tells whether an earlier run of this incremental source has rejected the same record. */
export async function knownRejects(
  { rejects, control }: TableStores,
  domain: string,
  cursorName: string,
): Promise<(record: string) => boolean> {
  const runs = await control.list({ domain, runs: [...(await rejects.byRun()).keys()] });
  const known = new Set<string>();
  for (const { run } of runs.filter(({ cursor, reversedBy }) => cursor?.name === cursorName && !reversedBy)) {
    let page: RejectRecord[] = [];
    do {
      page = await rejects.find({ runs: [run], after: page.at(-1), limit: sizes.batch });
      for (const { record } of page) known.add(digestOf(record));
    } while (page.length === sizes.batch);
  }
  return (record) => known.has(digestOf(record));
}
