import { overlay } from './intervals.js';
import type { Version } from './key-history.js';
import { KnownVersions } from './known-versions.js';
import { reviseVersions, type SameRow } from './revise-versions.js';
import { RevisedVersions } from './revised-versions.js';
import { byStart } from './timeline.js';

/** Merges a key's equal neighbouring versions at every technical time. They arise when a column is dropped or erased. */
export function mergeNeighbours(versions: readonly Version[], sameRow: SameRow): Version[] {
  const merged = new RevisedVersions([]);
  for (const { run, closed, opened } of new KnownVersions(versions).steps()) {
    const patches = overlay(closed.toSorted(byStart), opened.toSorted(byStart)).map(
      ({ from, to, right }) => ({ from, to, value: right ?? null }),
    );
    const believed = [...new Set(patches.flatMap((patch) => merged.believed.touching(patch)))];
    merged.revise(reviseVersions(believed, patches, { sameRow, mergeable: sameRow }), run);
  }
  return merged.all.sort(byStart);
}
