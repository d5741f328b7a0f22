import { chooseType } from './choose-type.js';
import type { ColumnProfile } from './column-profile.js';
import { hintsOfName, type NameHints } from './name-hints.js';
import { isBlank } from './value-kind.js';

/** A column that could be a part of a key, by its position. */
interface Part extends NameHints {
  readonly position: number;
  readonly name: string;
}

const maxKeyColumns = 4;
const maxPartLength = 200;
/** In fewer records than this, a reference to another table is often unique by accident. */
const convincingRecords = 50;

/**
 * The keys that would make sense for these columns, best first, each as the positions of its columns. Whether they are
 * unique is not tested here. `sample` has the values of the first records.
 */
export function keyCandidates(
  columns: readonly ColumnProfile[],
  sample: readonly (readonly unknown[])[],
  ignored: readonly number[],
  table: string,
): number[][] {
  const all = columns.flatMap((column, position) => (ignored.includes(position) ? [] : { column, position }));
  const parts = all.flatMap(({ column, position }, place): Part[] => {
    const hints = hintsOfName(column.name);
    const values = sample.map((record) => record[position]);
    if (!canIdentify(column, hints, values, place === 0)) return [];
    const { type } = chooseType(column);
    const isStep = hints.isStep || ((type === 'date' || type === 'timestamp') && place <= 2);
    return [{ ...hints, position, name: column.name, isStep, isKeyLike: hints.isKeyLike || type === 'uuid' }];
  });

  const named = parts.filter(({ isKeyLike }) => isKeyLike);
  const plainName = (name: string): string => name.toLowerCase().replace(/[\W_]/g, '');
  const ownNames = [
    'id',
    'key',
    'uuid',
    'guid',
    `${plainName(table)}id`,
    `${plainName(table).replace(/s$/, '')}id`,
  ];
  const own = named.filter(({ name }) => ownNames.includes(plainName(name)));
  const [first, ...later] = named;
  // A key's columns usually come first, before anything that is measured or described.
  const end = all.findIndex(({ position }) => !parts.some((part) => part.position === position));
  const leading = parts.slice(0, Math.min(end < 0 ? parts.length : end, maxKeyColumns));
  const steps = parts.filter((part) => part.isStep && part !== first).slice(0, 2);

  const candidates: (readonly Part[])[] = [
    ...own.map((part) => [part]),
    ...(first ? [[first]] : []),
    ...(sample.length >= convincingRecords ? later.map((part) => [part]) : []),
    ...(first ? [...steps.map((step) => [first, step]), [first, ...steps]] : []),
    ...leading.map((_, index) => leading.slice(0, index + 1)),
    ...later.slice(0, maxKeyColumns - 1).map((_, index) => named.slice(0, index + 2)),
    ...later.slice(0, 1).map((second) => [...new Set([first as Part, second, ...steps])]),
  ];
  const keys = candidates.map((key) =>
    key.map(({ position }) => position).sort((left, right) => left - right),
  );
  return [...new Map(keys.map((key) => [key.join(), key])).values()];
}

function canIdentify(
  column: ColumnProfile,
  hints: NameHints,
  values: readonly unknown[],
  isFirst: boolean,
): boolean {
  const { type } = chooseType(column);
  if (['json', 'double', 'geometry', 'boolean'].includes(type)) return false;
  if (values.some((value) => isBlank(value) || String(value).length > maxPartLength)) return false;
  if (hints.isKeyLike) return true;
  // Amounts stay amounts where a marker or an unclear mark keeps their column as text.
  const amounts = column.count('fraction', 'unclear number');
  if (hints.isMeasure || type === 'numeric' || amounts > column.filled / 2) return false;
  // A list of countries starts with their names, and one of subscribers with their addresses.
  if (hints.isPersonal) return isFirst && (/^name$/i.test(column.name) || column.emails > 0);
  if (isFirst) return !hints.isDescription || hints.isCode;
  if (hints.isDescription) return false;
  return hints.isStep || column.count('whole') <= column.filled / 2 || isCounter(values);
}

/** True for whole numbers without many gaps, such as the lines of an order. */
function isCounter(values: readonly unknown[]): boolean {
  const distinct = [...new Set(values.map(Number))].sort((left, right) => left - right);
  const [lowest = 0, highest = 0] = [distinct[0], distinct.at(-1)];
  return lowest <= 1 && highest - lowest < distinct.length * 1.5;
}
