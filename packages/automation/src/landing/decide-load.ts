import type { RunInfo } from '@red/registry';
import type { FileSettings } from '../definition/warehouse-definition.js';

/** A file that a job is about to load. */
export interface IncomingFile {
  readonly path: string;
  readonly checksum: string;
  readonly businessDate: string;
  /** True if the date comes from the file's name or from the caller, false if it is the date of arrival. */
  readonly dated: boolean;
  /** Set for a file in a landing folder. Together with the checksum, it identifies the file after a rename. */
  readonly modifiedAt?: number | undefined;
  /** When a landed file arrived. Set only if the folder has no record of the file. */
  readonly arrivedAt?: number | undefined;
  /** If an earlier attempt saw this file cut off in the middle of a line: the checksum of that much of it. */
  readonly cutOffChecksum?: string | undefined;
  readonly hasFinalLineEnd?: boolean | undefined;
}

interface Arrival extends IncomingFile {
  readonly isDelta: boolean;
  /** Whether a business date or time lies on the same business day as this file's. */
  isSameDay(businessDate: string): boolean;
}

/** One earlier time that a job took up a file, with the run that loaded the file or tried to. */
export interface EarlierLoad extends RunInfo {
  /** The name under which the file was found. */
  readonly name: string;
  /** An erasure has replaced that name in the log with a digest. */
  readonly isConcealed: boolean;
  /** Unset if the file was not in a landing folder. */
  readonly modifiedAt?: number | undefined;
  /** False if the run was logged under another name than the file's, such as `name@time.csv`. */
  readonly hasOwnName: boolean;
}

/** The earlier loads that bear on an incoming file. Each list is newest first. */
export interface FileHistory {
  /** Loads of files with the same name. */
  readonly ofName: readonly EarlierLoad[];
  /** The latest file with this name was not loaded, and has since been taken up under another name. */
  readonly wasRenamed: boolean;
  /** Loads of the same content, under names that the file has since been moved away from. */
  readonly moved: readonly EarlierLoad[];
  /** Loads of the files that this one is a copy of. */
  readonly copied: readonly EarlierLoad[];
}

type LoadDecision =
  | { readonly action: 'skip'; readonly earlier: EarlierLoad }
  | {
      readonly action: 'load' | 'add' | 'replace' | 'refuse';
      readonly businessDate: string;
      /** The load with the same name and date that has not been reversed. `replace` reverses it. */
      readonly earlier?: EarlierLoad | undefined;
      /** The earlier run of this delivery. The new run takes its rank among the deliveries of the date. */
      readonly retryOf?: number | undefined;
    };

/** Given that a file has the content of a load: whether its modification time makes it the same file. */
export function isFileOf({ modifiedAt, startedAt }: EarlierLoad, time: number): boolean {
  return modifiedAt === undefined ? time <= Date.parse(startedAt) : time === modifiedAt;
}

/** Decides whether a file is skipped, loaded, added as a further delivery, or replaces an earlier load. */
export function decideLoad(
  arrival: Arrival,
  history: FileHistory,
  ifChanged?: FileSettings['ifChanged'],
): LoadDecision {
  const { dated, isDelta, checksum, cutOffChecksum } = arrival;
  const ofSameFile = loadsOfSameFile(arrival, history);
  const handled =
    ofSameFile.find(({ status }) => status === 'done') ??
    ofSameFile.find(({ status }) => status === 'reversed');
  if (handled) return { action: 'skip', earlier: handled };

  const inForce = history.ofName.filter(({ status }) => status === 'done');
  const [newest] = inForce;
  // A delta that is sent again would get today's date and overwrite newer values, so it is skipped. Only the newest
  // load counts: content that returns after other content is new, as when a status goes open, closed, open.
  if (!dated && isDelta && newest?.checksum === checksum) return { action: 'skip', earlier: newest };

  const retried = ofSameFile[0] ?? retriedLoad(arrival, history);
  // On a later date, a longer last line may be a new value (1 became 12) from a sender who never ends the last line.
  const mayComplete = newest?.businessDate === arrival.businessDate || arrival.hasFinalLineEnd;
  const cutOffLoad =
    cutOffChecksum !== undefined && newest?.checksum === cutOffChecksum && mayComplete ? newest : undefined;
  const businessDate = (dated ? undefined : (cutOffLoad ?? retried)?.businessDate) ?? arrival.businessDate;
  const place = { businessDate, retryOf: retried?.id };
  const earlier = inForce.find((load) => load.businessDate === businessDate);
  if (!earlier) {
    // A file that is loaded under its own name takes the rank of the first file with that name and date. If it is
    // another delivery, it must be added instead.
    const before = history.ofName.filter((load) => load.businessDate === businessDate);
    const isFirst =
      before.length === 0 || (before.every(({ hasOwnName }) => hasOwnName) && !history.wasRenamed);
    return { action: isFirst ? 'load' : 'add', ...place };
  }
  if (earlier.checksum === checksum) return { action: 'skip', earlier };
  // A second delta, or a second file without a date, is a further delivery: replacing would lose the first. A load that
  // was cut off is replaced, though, because its half line may have created a key that no later delta would remove.
  return {
    action: ifChanged ?? ((dated && !isDelta) || earlier === cutOffLoad ? 'replace' : 'add'),
    earlier,
    ...place,
  };
}

/** The loads of this same file, even if it has since been renamed, copied, or moved away and back. */
function loadsOfSameFile(
  { businessDate, dated, isDelta, checksum, modifiedAt, arrivedAt = Number.POSITIVE_INFINITY }: Arrival,
  { ofName, moved, copied }: FileHistory,
): EarlierLoad[] {
  if (modifiedAt === undefined) return [];
  const [latest] = ofName;
  const isOfDate = (load: EarlierLoad): boolean => (load.businessDate ?? businessDate) === businessDate;
  const underItsName = ofName.filter(
    (load) =>
      // Some senders give all files the same time. So an equal time counts only for the latest load, or for a delta
      // that is older than the latest load.
      (load.modifiedAt === modifiedAt &&
        (load === latest || (isDelta && modifiedAt < (latest?.modifiedAt ?? modifiedAt)))) ||
      // A load that was reversed after the file arrived. The folder loses its record of a file when the job is renamed
      // or a network share is briefly away, and the file must not be loaded again because of that.
      (load.status === 'reversed' && isOfDate(load) && Date.parse(load.startedAt) > arrivedAt),
  );
  // Content that was never loaded may also have been sent again, under another name and with another time.
  const neverLoaded = moved.every(isSetAside);
  const renamed = moved.filter((load) => isFileOf(load, modifiedAt) || (neverLoaded && isOfDate(load)));
  return [...underItsName, ...renamed, ...copied]
    .filter((load) => load.checksum === checksum && (!dated || isOfDate(load)))
    .sort((left, right) => right.id - left.id);
}

/** The failed, held or reversed load that this file repeats or fixes, if there is one. */
function retriedLoad(
  { businessDate, dated, isDelta, checksum, isSameDay }: Arrival,
  { ofName, wasRenamed }: FileHistory,
): EarlierLoad | undefined {
  const [latest] = ofName;
  if (!latest || latest.status === 'done' || wasRenamed) return undefined;
  if ((latest.businessDate ?? businessDate) === businessDate) return latest;
  if (dated) return undefined;
  if (latest.checksum === checksum) return isDelta || isSetAside(latest) ? latest : undefined;
  // Other content is a fix only on the same day, and only if no file of this name was ever loaded.
  return ofName.every(isSetAside) && isSameDay(latest.businessDate as string) ? latest : undefined;
}

/** A file is set aside if its load was held or failed. The job then goes on with the other files. */
export function isSetAside({ status }: { readonly status: string }): boolean {
  return status === 'held' || status === 'failed';
}
