import { type DeadEnd, foldName, parseJson, valueAtPath } from '@red/core/internal';

/** Where a name such as `address.city` leads: to a field of the record, and on within its value. */
export interface FieldPath {
  /** The field's position in the header. */
  readonly place: number;
  /** Empty if the name is the field's own. */
  readonly rest: string;
}

export type Fields = Record<string, unknown>;

const withDots = (path: string): string => path.replace(/\[(\d+)\]/g, '.$1');
const index = /^\d+(?:\.|$)/;

/** A column's reader rejects these. */
const notAnObject = { '#error': true, '#reason': 'has a path that leads through a value which is no object' };
const inAList = { '#error': true, '#reason': 'has a path that leads into a list, and needs an index there' };

export function mayBePath(name: string): boolean {
  return /.\..|.\[\d+\]/.test(name);
}

/** A field that has the whole name comes first, and then the one with the longest start of it. */
export function locatePath(header: readonly string[], name: string): FieldPath | undefined {
  const folded = header.map(foldName);
  const ends = [name.length, ...Array.from(name.matchAll(/\.|\[\d+\]/g), (match) => match.index).reverse()];
  for (const end of ends) {
    const place = folded.indexOf(foldName(name.slice(0, end)));
    if (place >= 0) return { place, rest: withDots(name.slice(end)).slice(1) };
  }
  return undefined;
}

/** A date, an exact number or the like is a single value, although it is an object in JavaScript. */
export function isFields(value: unknown): value is Fields {
  const prototype = typeof value === 'object' && value !== null && Object.getPrototypeOf(value);
  return prototype === null || (prototype && Object.getPrototypeOf(prototype) === null);
}

/** A database, or a cell of a file, gives an object or a list as JSON text. Any other value stays as it is. */
export function unpacked(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}

/** The property with which a path starts, whatever its case, and the rest of the path. */
function firstStep(parent: object, path: string): [name: string, rest: string] | undefined {
  if (Object.hasOwn(parent, path)) return [path, ''];
  const names = Object.keys(parent);
  const found = locatePath(names, path);
  return found && [names[found.place] as string, found.rest];
}

/**
 * Gives a function that reads a path within a value. Under a null it finds null, and where a property is absent,
 * `undefined`. With `loneIsList`, as in XML, any value can also stand for a list that has only that value.
 */
export function pathReader(loneIsList: boolean = false): (value: unknown, path: string) => unknown {
  const read = (value: unknown, path: string): unknown =>
    path === '' ? value : valueAtPath(value, path, otherwise);
  const otherwise: DeadEnd = (parent, path) => {
    if (parent === null || parent === undefined) return parent;
    if (Array.isArray(parent)) return index.test(path) ? undefined : inAList;
    if (loneIsList && index.test(path))
      return /^0(?:\.|$)/.test(path) ? read(parent, path.slice(2)) : undefined;
    if (isFields(parent)) {
      if ('#error' in parent) return parent;
      const step = firstStep(parent, path);
      return step && read(parent[step[0]], step[1]);
    }
    if (typeof parent === 'string' && parent.trim() === '') return null;
    // An element that has no attributes is given as just its text.
    if (loneIsList) return path === '#text' ? parent : undefined;
    const inner = unpacked(parent);
    return inner === parent ? notAnObject : read(inner, path);
  };
  return read;
}

/** Replaces the value at a path in a record, which it changes. It does nothing, and gives false, if there is none. */
export function replaceAtPath(record: unknown, path: string, replace: (value: unknown) => unknown): boolean {
  const step = (isFields(record) || Array.isArray(record)) && firstStep(record, path);
  if (!step) return false;
  const [fields, [name, rest]] = [record as Fields, step];
  fields[name] = rest === '' ? replace(fields[name]) : unpacked(fields[name]);
  return rest === '' || replaceAtPath(fields[name], rest, replace);
}
