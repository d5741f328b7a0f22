import { publicationOf } from '../model/mirror-record.js';
import type { Position } from '../model/position.js';
import { readPublication } from '../source/publication.js';
import { readSlot } from '../source/slot.js';
import { readWalEnd } from '../source/transactions.js';
import { openStream } from './follow-stream.js';
import type { MirrorRun } from './mirror-run.js';

/** Whether the slot and the publication still give every change after the stored position. */
export async function hasSlot(run: MirrorRun): Promise<boolean> {
  const { control, record } = run;
  const { position, setup } = record;
  const confirmed = (await readSlot(control, setup.slot as string))?.confirmed;
  const publication = await readPublication(control, publicationOf(setup) as string);
  if (position === undefined || confirmed === undefined || publication?.oid !== setup.publicationOid)
    return false;
  return confirmed === position || (confirmed < position && (await hasSameWal(run, confirmed, position)));
}

/**
 * A slot is behind the stored position after a crash of either side, and also after the source has been put back to an
 * earlier state. Only in the last case does its WAL up to that position end in another commit than the mirror has had.
 */
async function hasSameWal(run: MirrorRun, confirmed: Position, position: Position): Promise<boolean> {
  if ((await readWalEnd(run.control)).position < position) return false;
  const { lastCommit = '' } = run.record;
  const stream = await openStream(run, confirmed, undefined);
  try {
    stream.endAt(position);
    for (;;) {
      const batch = await stream.next();
      batch.close();
      if (stream.isDone) return batch.lastCommit === (lastCommit > confirmed ? lastCommit : undefined);
    }
  } finally {
    await stream.close();
  }
}
