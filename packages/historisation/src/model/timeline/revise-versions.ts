import { overlay } from './intervals.js';
import type { NewVersion, Revision, Stated, Version } from './key-history.js';
import type { Interval, Slice } from './timeline.js';

export type SameRow = (left: string, right: string) => boolean;

export const none: readonly never[] = [];

export interface RowEquality {
  /** True if the rows are equal in the tracked columns, so that the second is no change. */
  readonly sameRow: SameRow;
  /** True if they are equal in all columns that were ever tracked. Merging them then loses nothing, even in a retired column. */
  readonly mergeable: SameRow;
}

/** A part of the revised timeline. */
interface Piece {
  readonly from: string;
  to: string;
  stated: Stated;
  /** The believed version that this is a part of, if its row stays. */
  kept: Version | undefined;
  endsInChange: boolean;
}

/**
 * Lays patches over the believed versions of a key, and says which versions to close and to open. Both lists are in
 * order of time.
 *
 * Where a patch has the same row as the version, the version stays, with its untracked values. A version that came from
 * the `withdrawn` run stays only if it is also equal in the columns that used to be tracked.
 */
export function reviseVersions(
  believed: readonly Version[],
  patches: readonly Slice<Stated>[],
  { sameRow, mergeable }: RowEquality,
  withdrawn?: number,
): Revision {
  const only = believed.length === 0 && patches.length === 1 ? patches[0] : undefined;
  // A fast path for a new key, as all are in a first load.
  if (only?.value) {
    const opened = [versionOf(only.from, only.to, only.value)];
    return { closed: believed, opened, changed: patches, storedStatements: none };
  }

  const changed: Interval[] = [];
  const pieces: Piece[] = [];
  for (const part of overlay(believed, patches)) {
    const { from, to, left: version, right: patch } = part;
    const isChange =
      patch !== undefined &&
      (version && patch.value
        ? !(version.statedRun === withdrawn ? mergeable : sameRow)(version.row, patch.value.row)
        : !version !== !patch.value);
    if (isChange) changed.push(part);
    const stated = isChange ? patch.value : version;
    if (!stated) continue;

    const kept = isChange ? undefined : version;
    const last = pieces.at(-1);
    const joins =
      last?.to === from &&
      (isChange || last.endsInChange
        ? mergeable(last.stated.row, stated.row)
        : version !== undefined && version.from < from);
    if (joins) {
      last.to = to;
      last.endsInChange = isChange;
      last.kept ??= kept;
      last.stated = last.kept ?? last.stated;
    } else {
      pieces.push({ from, to, stated, kept, endsInChange: isChange });
    }
  }

  const intact = new Set<Version>();
  const opened: NewVersion[] = [];
  for (const { from, to, stated, kept } of pieces) {
    if (kept?.from === from && kept.to === to) intact.add(kept);
    else opened.push(versionOf(from, to, stated));
  }
  const closed = believed.filter((version) => !intact.has(version));
  return { closed, opened, changed, storedStatements: none };
}

export function versionOf(from: string, to: string, { row, statedRun, statedLine }: Stated): NewVersion {
  return { from, to, row, statedRun, statedLine };
}
