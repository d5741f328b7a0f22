import { overlay } from './intervals.js';
import type { NewVersion, Revision, Stated, Version } from './key-history.js';
import type { Interval, Slice } from './timeline.js';

export type SameRow = (left: string, right: string) => boolean;

const none: readonly never[] = [];

export interface RowEquality {
  /** Equal in the tracked columns: the one is no change from the other. */
  readonly sameRow: SameRow;
  /** Equal in all that were ever tracked: merging the two loses nothing, not even in a retired column. */
  readonly mergeable: SameRow;
}

interface Piece {
  readonly from: string;
  to: string;
  stated: Stated;
  /** The believed version that this is a part of, if its row stays. */
  kept: Version | undefined;
  endsInChange: boolean;
}

/**
 * Lays patches over the believed versions of a key, both in order of time, and says which versions to close and to
 * open. Where a patch equals what is there, the version stays as it is, with its untracked values, unless those came from the `withdrawn` run and were once tracked.
 */
export function reviseVersions(
  believed: readonly Version[],
  patches: readonly Slice<Stated>[],
  { sameRow, mergeable }: RowEquality,
  withdrawn?: number,
): Revision {
  const only = believed.length === 0 && patches.length === 1 ? patches[0] : undefined;
  // A new key, as all are in a first load.
  if (only?.value)
    return {
      closed: believed,
      opened: [versionOf(only.from, only.to, only.value)],
      changed: patches,
      storedStatements: none,
    };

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
  return {
    closed: believed.filter((version) => !intact.has(version)),
    opened,
    changed,
    storedStatements: none,
  };
}

function versionOf(from: string, to: string, { row, statedRun, statedLine }: Stated): NewVersion {
  return { from, to, row, statedRun, statedLine };
}
