import type { Database, Remedy, Table } from '@red/core';
import { checkInput, remediesOfReason, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { storedRejects } from '../history/stored-rejects.js';
import { splitOrigin } from '../model/records/record-origin.js';
import type { RejectRecord } from '../model/records/records.js';
import { sizes } from '../model/sizes.js';
import type { BusinessTime } from '../model/timeline/business-time.js';
import { withTable } from './with-table.js';

/** A record that was not loaded, as it was delivered. With the code `FLAGGED` it was loaded, although something is wrong with it. */
export interface Reject {
  readonly run: number;
  readonly line: number;
  readonly column: string | undefined;
  readonly code: string;
  readonly reason: string;
  /** The fixes that the reason suggests, if any. */
  readonly remedies?: readonly Remedy[];
  readonly businessDate: string;
  readonly domain: string;
  /** Its text; JSON for an object. */
  readonly record: string;
  /** Its fields, under their names in the source. A field beyond the header is named by its number, such as `#4`. */
  readonly fields: Record<string, unknown>;
  /**
   * Set for an item of a list, and for a record that is kept as a transform made it: the `line` of the source's record
   * that it came from, and its `index` among that record's, from 0.
   */
  readonly origin?: { readonly line: number; readonly index: number };
  /** The run that replayed or discarded it. */
  readonly replayedBy: number | undefined;
}

export function showReject(reject: RejectRecord, time: BusinessTime): Reject {
  const { run, line, column, code, reason, domain, record, replayedBy } = reject;
  const { fields, origin } = splitOrigin(reject.fields);
  const remedies = remediesOfReason(reason);
  const problem = { run, line, column, code, reason, ...(remedies.length > 0 && { remedies }) };
  return {
    ...problem,
    businessDate: time.show(reject.date),
    domain,
    record,
    fields,
    ...(origin && { origin }),
    replayedBy,
  };
}

/** Which rejects `rejects` lists. */
export interface RejectOptions {
  readonly run?: number | undefined;
  /** Lists also those that were replayed or discarded. */
  readonly replayed?: boolean | undefined;
  readonly limit?: number | undefined;
  /** To get the next page, pass the last reject of the previous one. */
  readonly after?: Pick<Reject, 'run' | 'line'> | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Lists a table's rejects in order of run and line, those of held and reversed runs included. */
export async function rejects(db: Database, table: Table, options: RejectOptions = {}): Promise<Reject[]> {
  const schema = z.strictObject({
    run: z.int32().optional(),
    replayed: z.boolean().default(false),
    limit: z.int().min(0).default(Number.MAX_SAFE_INTEGER),
    after: z.object({ run: z.int32(), line: z.int32() }).optional(),
    signal: signalOption,
  });
  const { run, replayed, limit, after, signal } = checkInput(schema, options, 'The options of rejects');
  const listed: Reject[] = [];
  await withTable(db, table, { signal }, async (scope) => {
    // A page may hold only replayed rejects, so keep reading until the limit is reached.
    for (let last = after; listed.length < limit; ) {
      const size = Math.min(Math.max(limit, 100), sizes.batch);
      const page = await storedRejects(scope, run, { after: last, limit: size });
      for (const reject of page)
        if (replayed || reject.replayedBy === undefined) listed.push(showReject(reject, scope.layout.time));
      if (page.length < size) return;
      last = page.at(-1);
    }
  });
  return listed.slice(0, limit);
}
