import type { FileSettings } from '../definition/warehouse-definition.js';

export interface Arrival {
  readonly businessDate: string;
  /** The date is the file's own, not that of its arrival. */
  readonly dated: boolean;
  readonly isDelta: boolean;
  readonly checksum: string;
}

interface EarlierLoad {
  readonly businessDate?: string | undefined;
  readonly checksum?: string | undefined;
}

export type Admission<Load> =
  | { readonly action: 'load' | 'add' | 'refuse' }
  | { readonly action: 'skip' | 'replace'; readonly earlier: Load };

/** What becomes of a file, given the standing loads of its name, newest first. */
export function admit<Load extends EarlierLoad>(
  { businessDate, dated, isDelta, checksum }: Arrival,
  earlier: readonly Load[],
  // A name without a date that comes twice in a day brings a further delivery, and replacing would lose the first.
  ifChanged: FileSettings['ifChanged'] = dated ? 'replace' : 'add',
): Admission<Load> {
  // Under a new date, an old delta would overwrite newer values.
  const repeated = !dated && isDelta ? earlier.find((load) => load.checksum === checksum) : undefined;
  if (repeated) return { action: 'skip', earlier: repeated };
  const last = earlier.find((load) => load.businessDate === businessDate);
  if (!last) return { action: 'load' };
  if (last.checksum === checksum) return { action: 'skip', earlier: last };
  return ifChanged === 'replace' ? { action: 'replace', earlier: last } : { action: ifChanged };
}
