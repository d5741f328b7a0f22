import { type Advice, advise, remedy } from '@red/core/internal';
import { remoteError } from '../remote/remote-error.js';
import { quoteName, type RunQuery, type Series } from './influx-client.js';

/** A column of the source, and how to get its value from the cells of a point. */
interface PointColumn {
  readonly name: string;
  value(cells: readonly unknown[]): unknown;
}

/** Adds an expression to the query's select list, and gives the index of its cell. */
type AddCell = (expression: string) => number;

/** Every tag of a measurement, then its fields. */
export async function pointColumns(
  runQuery: RunQuery,
  label: string,
  relation: string,
  { fields: wanted, where = '' }: { fields?: readonly string[] | undefined; where?: string | undefined },
  addCell: AddCell,
): Promise<PointColumn[]> {
  const refuse = (problem: string, advice: string | Advice): Error =>
    remoteError('SOURCE_FAILED', label, problem, advice);
  const tags = await runQuery(`show tag keys from ${relation}`);
  const fields = await runQuery(`show field keys from ${relation}`);
  if (tags.partial || fields.partial)
    throw refuse('the server cut its list of keys short', 'Raise its max-row-limit');
  if (fields.values.length === 0) throw refuse('it was not found', 'Check its name and the database');

  // The server does not refuse an unknown name. It reads it as null, and leaves out points that have no other value.
  const has = ({ values }: Series, name: string): boolean => values.some(([key]) => key === name);
  const unknown =
    wanted?.find((name) => !has(fields, name)) ??
    comparedNames(where).find((name) => !has(fields, name) && !has(tags, name));
  if (unknown !== undefined) {
    const advice = advise`Check the names in ${remedy.setting('fields')} and ${remedy.setting('where')}`;
    throw refuse(`it has no field "${unknown}"`, advice);
  }

  function fieldColumn(name: string): PointColumn {
    const types = fields.values.filter(([key]) => key === name).map(([, type]) => String(type));
    if (types.length === 1) return column(name, types[0] as string, addCell);
    // The server would choose one type, and cast or drop the values of the others.
    const advice = advise`Leave it out of ${remedy.setting('fields')}`;
    throw refuse(`"${name}" has several types (${types.join(', ')})`, advice);
  }
  const names = wanted ?? new Set(fields.values.map(([name]) => String(name)));
  const tagColumns = tags.values.map(([name]) => column(String(name), 'tag', addCell));
  return [...tagColumns, ...Array.from(names, fieldColumn)];
}

const conditionPart =
  /'(?:[^'\\]|\\.)*'|[=!]~\s*\/(?:[^/\\]|\\.)*\/|--.*|(?:"((?:[^"\\]|\\.)*)"|(\w+))(?:::\w+)?(?=(\s*[=<>!])?)/g;

/** The names on the left of a condition's comparisons. */
function comparedNames(where: string): string[] {
  return Array.from(where.matchAll(conditionPart)).flatMap(([, quoted, bare = '', operator]) => {
    const name = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    const isName = quoted !== undefined || !/^(?:\d.*|true|false)$/i.test(bare);
    return operator && isName && !/^(?:time|_name)$/i.test(name) ? [name] : [];
  });
}

function column(name: string, type: string, addCell: AddCell): PointColumn {
  const key = `${quoteName(name)}::${type}`;
  if (type !== 'integer' && type !== 'unsigned') {
    const index = addCell(key);
    return {
      name,
      value: (cells) => (typeof cells[index] === 'number' ? String(cells[index]) : cells[index]),
    };
  }
  // The client reads numbers as doubles. Each half of a 64-bit integer fits one exactly.
  const [high, low] = [addCell(`${key} - ${key} % ${2 ** 32}`), addCell(`${key} % ${2 ** 32}`)];
  const sum = (cells: readonly unknown[]): bigint =>
    BigInt(cells[high] as number) + BigInt(cells[low] as number);
  return { name, value: (cells) => (cells[high] === null ? null : String(sum(cells))) };
}

/** The server prints times in RFC 3339, with up to nine decimals. */
export function timeColumns(nanoseconds: string | undefined): PointColumn[] {
  if (nanoseconds === undefined) return [{ name: 'time', value: ([time]) => time }];
  return [
    { name: 'time', value: ([time]) => String(time).replace(/(\.\d{6})\d+/, '$1') },
    { name: nanoseconds, value: ([time]) => nanosecondsOf(String(time)) },
  ];
}

function nanosecondsOf(time: string): string {
  const milliseconds = BigInt(Date.parse(`${time.slice(0, 19)}Z`));
  return String(milliseconds * 1_000_000n + BigInt(time.slice(20, -1).padEnd(9, '0')));
}
