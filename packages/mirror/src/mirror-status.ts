import type { Database } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { checkCall } from './mirror-options.js';
import { judgeHealth, type MirrorStatus } from './model/judge-health.js';
import { readSlot } from './source/slot.js';
import { withSource } from './source/with-source.js';
import { storedMirrors } from './store/mirror-store.js';

/** The options of `mirrorStatus`. */
export interface MirrorStatusOptions {
  /** Only the mirrors of this database, with their slots as they are now. Unset, each is as it last measured itself. */
  readonly url?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** How each mirror of a warehouse is doing, in order of name. */
export async function mirrorStatus(db: Database, options: MirrorStatusOptions = {}): Promise<MirrorStatus[]> {
  const schema = z.strictObject({ url: z.string().optional(), signal: signalOption });
  const { url, signal } = checkInput(schema, options, 'The options of mirrorStatus');
  const records = (await storedMirrors(db)).filter(({ setup }) => setup.slot !== undefined);
  if (url === undefined) return records.map((record) => judgeHealth(record, Date.now()));
  checkCall(db, url);
  return withSource(url, signal, async (source, { system, database }) => {
    const statuses: MirrorStatus[] = [];
    for (const record of records.filter(
      ({ setup }) => setup.system === system && setup.database === database,
    )) {
      const slot = await readSlot(source, record.setup.slot as string);
      const isLost = record.position !== undefined && slot?.confirmed === undefined;
      statuses.push(judgeHealth(record, Date.now(), isLost ? 'lost' : slot));
    }
    return statuses;
  });
}
