import type { Table } from '@red/core';
import type { ParseError } from '@red/core/internal';
import { isFields, locatePath, pathReader, replaceAtPath, unpacked } from '../model/records/field-path.js';
import type { ChildList } from '../model/records/records.js';
import { type NestedName, nestedNames, nestedValue } from '../model/table/nested-names.js';
import { asDelivered, type Delivered, type Delivery, type DeliveryExtract, textOf } from './delivery.js';
import { fieldsAsJson, fieldsByName } from './field-json.js';
import type { Problem } from './parsed-record.js';
import { realignFields } from './realign-fields.js';

/** What a load takes from within the fields of its records. */
export interface Nesting {
  readonly table: Table;
  readonly domain: string;
  /** Fields such as the `dateColumn`, which may be paths too. */
  readonly controlFields: readonly string[];
  readonly lists: readonly ChildList[];
  readonly isPartial: boolean;
  isKnownName(name: string): boolean;
}

/** Stands in a replayed record for a list about which it says nothing. */
export const unknownList: object = { '#unknown': true };

const noList: ParseError = { code: 'INVALID_VALUE', reason: 'is not a list' };
const lacksList: ParseError = {
  code: 'MISSING_FIELD',
  reason: 'is missing; give an empty list, or make the child optional if that means that it has no items',
};

/**
 * Gives each value that a path finds a field of its own, named by the path. The fields that only hold such values, or
 * the lists of child tables, leave the header. A record's text stays, so an unchanged one is still not parsed.
 */
export function flattened(delivery: Delivery, nesting: Nesting): Delivery {
  const { table, controlFields, lists } = nesting;
  let present: readonly NestedName[] | undefined;
  return {
    async open() {
      const extract = await delivery.open();
      const nested = nestedNames(table, nesting, extract.header, controlFields);
      if (nested.length + lists.length === 0) return extract;
      try {
        present ??= await namesInSomeRecord(delivery, nested);
      } catch (error) {
        await extract.close();
        throw error;
      }
      return flatExtract(extract, nesting, nested, present);
    },
    close: () => delivery.close(),
  };
}

/** Like a property, a path that no record has is not in the header. The first record usually has them all. */
async function namesInSomeRecord(delivery: Delivery, nested: readonly NestedName[]): Promise<NestedName[]> {
  const extract = await delivery.open();
  const read = pathReader(extract.omitsEmpty);
  let unseen = nested;
  try {
    for await (const batch of extract.batches) {
      for (let index = 0; index < batch.lines.length && unseen.length > 0; index++) {
        const fields = extract.fields(textOf(batch, index));
        unseen = unseen.filter((each) => nestedValue(each, fields, read) === undefined);
      }
      if (unseen.length === 0) break;
    }
  } finally {
    await extract.close();
  }
  return nested.filter((each) => !unseen.includes(each));
}

function flatExtract(
  extract: DeliveryExtract,
  { lists, isPartial, isKnownName }: Nesting,
  nested: readonly NestedName[],
  present: readonly NestedName[],
): DeliveryExtract {
  const { header, omitsEmpty } = extract;
  const read = pathReader(omitsEmpty);
  const absent = omitsEmpty && !isPartial ? null : undefined;
  const listPaths = lists.map(({ from }) => locatePath(header, from));
  const holders = new Set([...nested.flatMap(({ paths }) => paths), ...listPaths].map((path) => path?.place));
  const replaced = new Set(
    nested.flatMap(({ paths }) => paths).flatMap(({ place, rest }) => (rest === '' ? place : [])),
  );
  const kept = [...header.keys()].filter(
    (place) => !holders.has(place) || (isKnownName(header[place] as string) && !replaced.has(place)),
  );

  function flatten(fields: readonly unknown[]): unknown[] {
    const flat = kept.map((place) => fields[place]);
    for (const each of present) {
      const value = nestedValue(each, fields, read);
      flat.push(value === undefined ? absent : value);
    }
    return flat;
  }

  // A record is asked for its fields and then for its lists, and is split once.
  let last: { readonly text: string; readonly fields: readonly unknown[] } | undefined;
  function split(text: string): readonly unknown[] {
    if (last?.text !== text) last = { text, fields: extract.fields(text) };
    return last.fields;
  }

  function itemsOf(text: string, list: number): readonly unknown[] | Problem | undefined {
    const [{ from, optional }, path] = [lists[list] as ChildList, listPaths[list]];
    const value = unpacked(path && read(split(text)[path.place], path.rest));
    if (Array.isArray(value)) return value;
    if (value === undefined ? isPartial : isFields(value) && '#unknown' in value) return undefined;
    if (value === undefined) return optional || omitsEmpty ? [] : { ...lacksList, column: from };
    if (value === null || value === '') return [];
    const isItem = isFields(value) ? !('#error' in value) : omitsEmpty;
    return isItem ? [value] : { ...noList, column: from };
  }

  /** The items are staged and rejected in their own table, where an erasure looks for them. */
  function withoutItems(text: string): Delivered {
    const fields = split(text);
    if (fields.length !== header.length) return asDelivered(extract, text);
    const toEmpty = lists.filter((_, list) => Array.isArray(itemsOf(text, list)));
    const record = fieldsByName(header, fields);
    // This changes the values that were split.
    last = undefined;
    for (const { from } of toEmpty) replaceAtPath(record, from, () => []);
    const json = fieldsAsJson(Object.keys(record), Object.values(record));
    return { record: json, fields: () => json };
  }

  const { originalAt, finder: _, ...base } = extract;
  return {
    ...base,
    header: [...kept.map((place) => header[place] as string), ...present.map(({ name }) => name)],
    // Other lists or other fields around the same paths would make the same text another record.
    dialect: JSON.stringify([extract.dialect, header, lists]),
    fields(text) {
      const fields = split(text);
      return fields.length === header.length ? flatten(fields) : [...flatten(fields), null];
    },
    readings(text) {
      if (split(text).length === header.length) return undefined;
      const { shifted, joined } =
        extract.readings?.(text) ?? realignFields(text, split(text), header.length, [...header.keys()]);
      return { shifted: shifted.map(flatten), joined: joined.map(flatten) };
    },
    original: lists.length > 0 ? withoutItems : (text) => asDelivered(extract, text),
    itemsOf,
    problemOf: (text) =>
      extract.problemOf?.(text) ??
      lists
        .map((_, list) => itemsOf(text, list))
        .find((items): items is Problem => !!items && 'code' in items),
  };
}
