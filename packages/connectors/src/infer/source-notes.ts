import { type Advice, advise, remedy } from '@red/core/internal';
import type { TypeChoice } from './choose-type.js';
import type { ColumnProfile } from './column-profile.js';
import { counted, type InferenceNote, quoted } from './inference-note.js';
import { hintsOfName } from './name-hints.js';
import type { LoadHints, ProfileOptions, SourceProfile } from './profile-source.js';

export interface ProposedColumn extends TypeChoice {
  readonly profile: ColumnProfile;
  readonly inKey: boolean;
  readonly nullable: boolean;
}

function note(code: InferenceNote['code'], about: readonly ProposedColumn[], advice: Advice): InferenceNote {
  return { code, columns: about.map(({ profile }) => profile.name), ...advice };
}

const namesOf = (columns: readonly ProposedColumn[]): string =>
  quoted(columns.map(({ profile }) => profile.name));

/** A marker that so many columns have is most likely that of the whole source. */
const minColumnsForOneNote = 3;

/** What a person should check in a proposal, the most important first. */
export function* notesOn(
  source: SourceProfile,
  columns: readonly ProposedColumn[],
  options: ProfileOptions & LoadHints,
): Generator<InferenceNote> {
  yield* keyNotes(
    source,
    columns.filter(({ inKey }) => inKey),
    options,
  );
  if (source.malformed > 0) {
    const advice = advise`A load will reject ${counted(source.malformed, 'record')} with too few or too many fields. If the header was not found, set ${remedy.option('skipLines')} or ${remedy.option('delimiter')}. If a CSV file leaves out empty fields at the end of a line, set ${remedy.option('shortRows', 'pad')}.`;
    yield note('WILL_BE_REJECTED', [], advice);
  }
  for (const column of columns) {
    const { marker } = column;
    const alike = marker === undefined ? [] : columns.filter((each) => each.marker === marker);
    if (marker === undefined || alike.length < minColumnsForOneNote) yield* columnNotes(column);
    else if (column === alike[0]) {
      const advice = advise`${namesOf(alike)} stay text, because they have "${marker}" among their values. If that means no value in all columns, read the source with ${{ kind: 'declare', columns: [], name: 'nullMarker', value: marker }}.`;
      yield note('KEPT_AS_TEXT', alike, advice);
    }
  }

  const local = columns.filter(({ type, profile }) => type === 'timestamp' && profile.hasLocalTimes);
  if (local.length > 0) {
    const advice = advise`The times in ${namesOf(local)} have no offset, so they are read as UTC. For another zone, declare it, as with ${{ kind: 'declare', columns: [], name: 'timeZone', value: 'Europe/Berlin' }}.`;
    yield note('NO_TIME_ZONE', local, advice);
  }
  const personal = columns.filter(looksPersonal);
  if (personal.length > 0) {
    const names = personal.map(({ profile }) => profile.name);
    const advice = advise`${quoted(names)} may hold personal data. If so, declare ${{ kind: 'declare', columns: names, name: 'personal', value: true }}, so that readers need a grant for it and erasure removes it.`;
    yield note('LOOKS_PERSONAL', personal, advice);
  }
}

function* keyNotes(
  source: SourceProfile,
  key: readonly ProposedColumn[],
  { key: given, loadFields = [] }: ProfileOptions & LoadHints,
): Generator<InferenceNote> {
  if (source.isChangeLog) return;
  if (!given) {
    const others = loadFields.length > 0 ? ` together with ${quoted(loadFields)}` : '';
    const advice = advise`The proposed key is ${namesOf(key)}, which is unique${others} in ${counted(source.records, 'record')}. It must also stay the same for a row in later deliveries. To choose another, set ${remedy.option('key')}.`;
    yield note('KEY_PROPOSED', key, advice);
    return;
  }
  const conflicts = source.keys.finish().tested[0]?.conflicts ?? 0;
  if (conflicts > 0) {
    const advice = advise`The key ${namesOf(key)} is not unique: it repeats in ${counted(conflicts, 'record')}. A load will reject all records of those keys. Add a column to ${remedy.option('key')}.`;
    yield note('WILL_BE_REJECTED', key, advice);
  }
  for (const part of key) {
    const empty = source.records - part.profile.filled;
    const problem = `The key column ${namesOf([part])} is empty in ${counted(empty, 'record')}`;
    if (part.nullable) yield note('MADE_NULLABLE', [part], advise`${problem}, so it is nullable.`);
    else if (empty > 0) yield note('WILL_BE_REJECTED', [part], advise`${problem}, which a load will reject.`);
  }
}

function* columnNotes(column: ProposedColumn): Generator<InferenceNote> {
  const { profile, doubt, type } = column;
  if (doubt) yield note('KEPT_AS_TEXT', [column], advise`${namesOf([column])} stays text: ${doubt}.`);
  // A string in a json column must be JSON text.
  const unfit = [...profile.kinds].filter(
    ([kind]) => kind === 'unreadable' || (type === 'json' && (kind === 'text' || kind === 'marker')),
  );
  if (unfit.length === 0 || profile.declared) return;
  const count = unfit.reduce((sum, [, { count }]) => sum + count, 0);
  const first = Math.min(...unfit.map(([, { firstRecord }]) => firstRecord));
  const advice = advise`${namesOf([column])} has ${counted(count, 'value')} that a load will reject, first in record ${first}.`;
  yield note('WILL_BE_REJECTED', [column], advice);
}

function looksPersonal({ profile, type }: ProposedColumn): boolean {
  if (type === 'boolean') return false;
  return (
    hintsOfName(profile.name).isPersonal || profile.hasPersonalPart || profile.emails > profile.filled / 2
  );
}
