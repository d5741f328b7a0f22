import { RedError } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
import type { ColumnProfile } from './column-profile.js';
import { fitsLog, keyOfDeletions } from './log-key.js';
import { hintsOfName } from './name-hints.js';
import type { SourceProfile } from './profile-source.js';

export function cannotInfer(problem: string, advice: string | Advice): RedError {
  return new RedError('CANNOT_INFER', advise`No table can be proposed: ${problem}. ${advice}.`);
}

export function noSuchColumn(name: string): RedError {
  return cannotInfer(`the source has no column "${name}"`, advise`Check ${remedy.option('key')}`);
}

/** The columns that the caller names, or else the best key that all records bear out. */
export function chooseKey(profile: SourceProfile, given: readonly string[] | undefined): ColumnProfile[] {
  if (!given && profile.records === 0 && !profile.isChangeLog)
    throw cannotInfer('the source has no records that could show a key', advise`Set ${remedy.option('key')}`);
  const key =
    given?.map((name) => {
      const position = profile.find(name);
      if (position === undefined) throw noSuchColumn(name);
      return position;
    }) ?? (profile.isChangeLog ? keyOfLog(profile) : uniqueKey(profile));
  if (key) return key.map((position) => profile.columns[position] as ColumnProfile);
  throw cannotInfer(
    'no column is found that tells the records apart. Amounts, free text and columns with empty values do not count',
    advise`Set ${remedy.option('key')}`,
  );
}

function uniqueKey({ columns, keys, records }: SourceProfile): readonly number[] | undefined {
  const { tested, duplicates } = keys.finish();
  return tested.find(({ key, conflicts }) => {
    const parts = key.map((position) => columns[position] as ColumnProfile);
    const isUsable = (part: ColumnProfile): boolean =>
      part.filled === records && part.count('nested', 'float', 'unreadable') === 0;
    // Without an id, equal records may be different things, such as two equal purchases.
    const mayRepeat = parts.some(({ name }) => hintsOfName(name).isKeyLike);
    return conflicts === 0 && parts.every(isUsable) && (duplicates === 0 || mayRepeat);
  })?.key;
}

function keyOfLog(profile: SourceProfile): readonly number[] | undefined {
  const { columns, keys, namedKey = [] } = profile;
  const named = namedKey.flatMap((name) => profile.find(name) ?? []);
  if (named.length > 0 && named.length === namedKey.length) return named;
  const ofDeletions = keyOfDeletions([...columns.keys()], keys.sample);
  return ofDeletions.length > 0 ? ofDeletions : keys.candidates().find((key) => fitsLog(key, keys.sample));
}
