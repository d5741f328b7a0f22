import type { FileSettings } from '../definition/warehouse-definition.js';

export interface Arrival {
  readonly businessDate: string;
  /** The date is the file's own, not that of its arrival. */
  readonly dated: boolean;
  readonly isDelta: boolean;
  readonly checksum: string;
  /** Of a landed file. With its content, this identifies it under any name. */
  readonly modifiedAt?: number | undefined;
  readonly arrivedAt?: number | undefined;
  readonly completes?: string | undefined;
  readonly hasFinalLineEnd?: boolean | undefined;
  /** Whether a business date lies on the business day of this arrival. */
  isSameDay(businessDate: string): boolean;
}

/** One time that a file was taken up, with the run that loaded it or tried to. */
export interface EarlierLoad {
  readonly id: number;
  readonly status: string;
  readonly startedAt: string;
  /** Unset where its name gave no usable date. */
  readonly businessDate?: string | undefined;
  readonly checksum?: string | undefined;
  /** Unset where it was not found in a landing folder. */
  readonly modifiedAt?: number | undefined;
  /** The run has the name under which the file was found. */
  readonly hasOwnName: boolean;
}

/** Each list is newest first. */
export interface FileHistory<Load> {
  readonly ofName: readonly Load[];
  /** The latest of those was not loaded, and has since been taken up under another name. */
  readonly hasMovedOn: boolean;
  /** Of the same content, under other names that no longer have that file. */
  readonly moved: readonly Load[];
  /** Of the files that this one is a copy of. */
  readonly copied: readonly Load[];
}

export type Admission<Load> =
  | { readonly action: 'skip'; readonly earlier: Load }
  | {
      readonly action: 'load' | 'add' | 'replace' | 'refuse';
      readonly businessDate: string;
      /** The standing load of its name and date, which `replace` reverses. */
      readonly earlier?: Load | undefined;
      /** The run whose place it keeps. */
      readonly retryOf?: number | undefined;
    };

/** Whether a file with a load's content and this time of modification is the file that the load read. */
export function isFileOf({ modifiedAt, startedAt }: EarlierLoad, time: number): boolean {
  return modifiedAt === undefined ? time <= Date.parse(startedAt) : time === modifiedAt;
}

/** What becomes of a file, given what became of earlier ones. */
export function admit<Load extends EarlierLoad>(
  arrival: Arrival,
  history: FileHistory<Load>,
  ifChanged?: FileSettings['ifChanged'],
): Admission<Load> {
  const { dated, isDelta, checksum, completes } = arrival;
  const itself = loadsOfSameFile(arrival, history);
  const handled =
    itself.find(({ status }) => status === 'done') ?? itself.find(({ status }) => status === 'reversed');
  if (handled) return { action: 'skip', earlier: handled };

  const standing = history.ofName.filter(({ status }) => status === 'done');
  const [newest] = standing;
  // Under a new date, an old delta would overwrite newer values. Content that returns after other content is news,
  // though: a status may say open, closed and open.
  if (!dated && isDelta && newest?.checksum === checksum) return { action: 'skip', earlier: newest };

  const retried = itself[0] ?? retriedLoad(arrival, history);
  // On a later date, a sender who never ends the last line may just have changed its last value from 1 to 12.
  const mayComplete = newest?.businessDate === arrival.businessDate || arrival.hasFinalLineEnd;
  const cut = completes !== undefined && newest?.checksum === completes && mayComplete ? newest : undefined;
  const businessDate = (dated ? undefined : (cut ?? retried)?.businessDate) ?? arrival.businessDate;
  const place = { businessDate, retryOf: retried?.id };
  const earlier = standing.find((load) => load.businessDate === businessDate);
  if (!earlier) {
    // Under its own name it would keep the place of the first file of that name and date.
    const before = history.ofName.filter((load) => load.businessDate === businessDate);
    const isFirst =
      before.length === 0 || (before.every(({ hasOwnName }) => hasOwnName) && !history.hasMovedOn);
    return { action: isFirst ? 'load' : 'add', ...place };
  }
  if (earlier.checksum === checksum) return { action: 'skip', earlier };
  // A delta or a name without a date that comes again brings a further delivery, and replacing would lose the first.
  // But half a line may have stated a key that does not exist, which no further delta would take back.
  return {
    action: ifChanged ?? ((dated && !isDelta) || earlier === cut ? 'replace' : 'add'),
    earlier,
    ...place,
  };
}

/** The loads of this very file, which has been renamed, copied, moved away and back, or left as it was. */
function loadsOfSameFile<Load extends EarlierLoad>(
  { businessDate, dated, isDelta, checksum, modifiedAt, arrivedAt = Number.POSITIVE_INFINITY }: Arrival,
  { ofName, moved, copied }: FileHistory<Load>,
): Load[] {
  if (modifiedAt === undefined) return [];
  const [latest] = ofName;
  const isOfDate = (load: Load): boolean => (load.businessDate ?? businessDate) === businessDate;
  const underItsName = ofName.filter(
    (load) =>
      // Some senders give all files one time, so only the latest counts, and a delta from before that.
      (load.modifiedAt === modifiedAt &&
        (load === latest || (isDelta && modifiedAt < (latest?.modifiedAt ?? modifiedAt)))) ||
      // The record of a file is lost when its job is renamed, or its share is away for a moment.
      (load.status === 'reversed' && isOfDate(load) && Date.parse(load.startedAt) > arrivedAt),
  );
  // What was never loaded may also have been sent again under another name.
  const neverLoaded = moved.every(isSetAside);
  const renamed = moved.filter((load) => isFileOf(load, modifiedAt) || (neverLoaded && isOfDate(load)));
  return [...underItsName, ...renamed, ...copied]
    .filter((load) => load.checksum === checksum && (!dated || isOfDate(load)))
    .sort((left, right) => right.id - left.id);
}

/** The load that did not last, and whose file this one sends again or fixes. */
function retriedLoad<Load extends EarlierLoad>(
  { businessDate, dated, isDelta, checksum, isSameDay }: Arrival,
  { ofName, hasMovedOn }: FileHistory<Load>,
): Load | undefined {
  const [latest] = ofName;
  if (!latest || latest.status === 'done' || hasMovedOn) return undefined;
  if ((latest.businessDate ?? businessDate) === businessDate) return latest;
  if (dated) return undefined;
  if (latest.checksum === checksum) return isDelta || isSetAside(latest) ? latest : undefined;
  // Other content is news where the name is used again and again, or on another day.
  return ofName.every(isSetAside) && isSameDay(latest.businessDate as string) ? latest : undefined;
}

export function isSetAside({ status }: { readonly status: string }): boolean {
  return status === 'held' || status === 'failed';
}
