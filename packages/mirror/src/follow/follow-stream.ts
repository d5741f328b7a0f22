import { publicationOf } from '../model/mirror-record.js';
import type { Position } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { ChangeStream } from '../stream/change-stream.js';
import { loadBatch, positionAfter } from './load-batch.js';
import { type MirrorRun, save } from './mirror-run.js';

export function openStream(
  { url, record, signal }: MirrorRun,
  from: Position,
  after: number | undefined,
): Promise<ChangeStream> {
  const { setup } = record;
  return ChangeStream.open(url, {
    slot: setup.slot as string,
    publication: publicationOf(setup) as string,
    from,
    after,
    signal,
  });
}

/**
 * Loads batches until the stream is at the position that `end` gives. It is asked before each batch. The slot is never
 * confirmed past the stored position, so a slot that is further on shows that the warehouse has lost something.
 */
export async function followStream(run: MirrorRun, end: () => Position | undefined): Promise<void> {
  const stream = await openStream(run, run.record.position as Position, run.record.time);
  let savedAt = performance.now();
  try {
    for (let isDone = false; !isDone; ) {
      const until = end();
      if (until !== undefined) stream.endAt(until);
      const batch = await stream.next();
      isDone = stream.isDone;
      const isLoaded = await loadBatch(run, batch).finally(batch.close);
      const isDue =
        isDone || stream.awaitsConfirmation || performance.now() - savedAt >= sizes.heartbeatInterval;
      const isSaved = !isLoaded && isDue && batch.end > (run.record.position as Position);
      if (isSaved) await save(run, positionAfter(run, batch));
      if (isLoaded || isSaved) savedAt = performance.now();
      run.reached = batch.end;
      stream.confirm(run.record.position as Position);
    }
  } finally {
    await stream.close();
  }
}
