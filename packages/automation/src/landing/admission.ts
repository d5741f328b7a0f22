import type { FileSettings } from '../definition/warehouse-definition.js';

export interface Arrival {
  readonly businessDate: string;
  /** The date is the file's own, not that of its arrival. */
  readonly dated: boolean;
  readonly isDelta: boolean;
  readonly checksum: string;
  readonly arrivedAt?: number | undefined;
  readonly completes?: string | undefined;
}

interface EarlierLoad {
  readonly status: string;
  readonly startedAt: string;
  readonly businessDate?: string | undefined;
  readonly checksum?: string | undefined;
}

export type Admission<Load> =
  | { readonly action: 'load' | 'add' | 'refuse' }
  | { readonly action: 'skip' | 'replace'; readonly earlier: Load };

/** What becomes of a file, given the standing and reversed loads of its name, newest first. */
export function admit<Load extends EarlierLoad>(
  { businessDate, dated, isDelta, checksum, arrivedAt = Number.POSITIVE_INFINITY, completes }: Arrival,
  loads: readonly Load[],
  ifChanged?: FileSettings['ifChanged'],
): Admission<Load> {
  // The record of a file is lost when its job is renamed, or its share is away for a moment.
  const undone = loads.find(
    (load) =>
      load.status === 'reversed' &&
      load.checksum === checksum &&
      load.businessDate === businessDate &&
      Date.parse(load.startedAt) > arrivedAt,
  );
  if (undone) return { action: 'skip', earlier: undone };

  const earlier = loads.filter(({ status }) => status === 'done');
  // Under a new date, an old delta would overwrite newer values.
  const repeated = !dated && isDelta ? earlier.find((load) => load.checksum === checksum) : undefined;
  if (repeated) return { action: 'skip', earlier: repeated };
  const last = earlier.find((load) => load.businessDate === businessDate);
  if (!last) return { action: 'load' };
  if (last.checksum === checksum) return { action: 'skip', earlier: last };
  // A name without a date that comes twice in a day brings a further delivery, and replacing would lose the first.
  // But half a line may have stated a key that does not exist, which no further delta would take back.
  const action =
    ifChanged ?? (dated || (completes !== undefined && completes === last.checksum) ? 'replace' : 'add');
  return action === 'replace' ? { action, earlier: last } : { action };
}
