import type { ExpectedColumns } from '../layout/choose-header.js';
import { closeRivals } from '../layout/close-rivals.js';
import type { Outline } from './outline.js';

const elementsIn = ({ children }: Outline): Outline[] => children.filter(({ kind }) => kind === 'element');

export const allElements = (outline: Outline): Outline[] =>
  elementsIn(outline).flatMap((child) => [child, ...allElements(child)]);

const ancestorsOf = ({ parent }: Outline): Outline[] => (parent ? [parent, ...ancestorsOf(parent)] : []);

const isRoot = ({ parent }: Outline): boolean => !parent?.parent;

const fieldsOf = ({ children }: Outline): Outline[] => children.filter(({ kind }) => kind !== 'text');

/** Whether it is more than a wrapper: it has an attribute, or a child that is a plain value. */
const hasValues = (outline: Outline): boolean =>
  fieldsOf(outline).some((field) => fieldsOf(field).length === 0);

function mayBeRecord(outline: Outline): boolean {
  if (isRoot(outline)) return elementsIn(outline).length > 0;
  if (fieldsOf(outline).length > 0) return true;
  // A list of plain values, such as `<ids><id>1</id><id>2</id></ids>`.
  return outline.repeats && outline.hasText && outline.parent?.children.length === 1;
}

/** The names of an element's fields, and paths such as `address.city` to those within them. */
function pathsIn(outline: Outline, depth: number): string[] {
  return fieldsOf(outline).flatMap((field) => [
    field.name,
    ...(depth > 1 ? pathsIn(field, depth - 1).map((path) => `${field.name}.${path}`) : []),
  ]);
}

/** How many of the table's columns an element names. */
export function knownFields(outline: Outline, expected: ExpectedColumns | undefined): number {
  if (!expected) return 0;
  const names = [...pathsIn(outline, 3), ...(outline.hasText ? [outline.local] : [])];
  return names.filter((name) => expected.isKnownName(name)).length;
}

/**
 * The elements that could be the records of a document. It is the one that names the most columns of the table, and
 * among equals the outermost that repeats. More than one result means that the user has to choose.
 */
export function findRecords(document: Outline, expected: ExpectedColumns | undefined): Outline[] {
  const all = allElements(document).filter(mayBeRecord);
  const scores = new Map(all.map((each) => [each, knownFields(each, expected)]));
  const best = all.reduce((most, each) => Math.max(most, scores.get(each) as number), 0);
  const top = all.filter((each) => scores.get(each) === best);
  // The parts of a record may name more columns than it does itself.
  const close = new Set(closeRivals(all, (each) => scores.get(each) as number));
  const pool = new Set([
    ...top.flatMap(ancestorsOf).filter((each) => each.repeats && close.has(each)),
    ...top,
  ]);

  const repeated = outermost([...pool].filter(({ repeats }) => repeats));
  const single = [...pool].filter((each) =>
    isRoot(each) ? elementsIn(each).some((child) => fieldsOf(child).length === 0) : hasValues(each),
  );
  const found = repeated.length > 0 ? repeated : outermost(single.filter((each) => !isRoot(each)));
  const [record] = found;
  if (!record) return single.length > 0 ? single : best > 0 ? top : [];
  if (found.length > 1) return found;

  // An order with several lines looks like a list of lines under a heading. And `<manager>` may be a record beside `<clerk>`.
  const around = new Set(ancestorsOf(record));
  const wholes = single.filter((each) => around.has(each) && !(isRoot(each) && record.repeats));
  const names = new Set(fieldsOf(record).map(({ local }) => local));
  const alike = all.filter(
    (each) =>
      each !== record &&
      !around.has(each) &&
      fieldsOf(each).filter(({ local }) => names.has(local)).length * 2 > names.size &&
      !ancestorsOf(each).includes(record),
  );
  return [...wholes, record, ...alike];
}

function outermost(outlines: readonly Outline[]): Outline[] {
  const all = new Set(outlines);
  return outlines.filter((each) => !ancestorsOf(each).some((ancestor) => all.has(ancestor)));
}
