import { RedError } from '@red/core';
import { decodeField } from '@red/core/internal';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { Backlog } from '../read/backlog.js';
import { fixedTypes, type ParquetType, surveyOf, textType } from './parquet-types.js';
import type { FileColumn, RowWriter } from './row-writer.js';
import type { Append } from './whole-file.js';

/** A row group is held in memory, as values of JavaScript, until it has this many values or characters. */
const maxGroupValues = 300_000;
const maxGroupCharacters = 2 ** 23;

/** A file has its types before its first row. Where they depend on the values, the rows wait in a temporary file. */
export function parquetWriter(append: Append, columns: readonly FileColumn[]): RowWriter {
  const surveys = columns.map(({ type }) => surveyOf(type));
  const typesSoFar = (): (ParquetType | undefined)[] =>
    columns.map(({ type }, index) => surveys[index]?.type() ?? fixedTypes[type as keyof typeof fixedTypes]);
  const surveyed = columns.flatMap(({ field }, index) =>
    surveys[index] ? { field, survey: surveys[index] } : [],
  );
  if (surveyed.length === 0) return groupWriter(append, columns, typesSoFar());

  const backlog = new Backlog(2 ** 22);
  const fieldsOf = fieldFinder(surveyed);
  return {
    add(lines) {
      for (const line of lines) {
        const fields = fieldsOf(line);
        for (const { field, survey } of surveyed) {
          const stored = fields(field);
          if (stored !== null) survey.see(stored);
        }
      }
      backlog.add(lines);
    },
    async finish(onRows) {
      const writer = groupWriter(append, columns, typesSoFar());
      for (let lines = backlog.take(); lines; lines = backlog.take()) {
        writer.add(lines);
        await onRows(lines.length);
      }
      return writer.finish(onRows);
    },
    close: () => backlog.close(),
  };
}

/** A column without a type is written as text. */
function groupWriter(
  append: Append,
  columns: readonly FileColumn[],
  types: readonly (ParquetType | undefined)[],
): RowWriter {
  const typed = columns.map((column, index) => ({
    ...column,
    ...(types[index] ?? textType),
    values: [] as unknown[],
    // Neighbouring rows often have the same value, such as a date, which is then converted and held once.
    lastStored: null as string | null,
    lastValue: null as unknown,
  }));
  const bytes = new ByteWriter();
  const elements = typed.map(({ name, element }) => ({
    ...element,
    name,
    repetition_type: 'OPTIONAL' as const,
  }));
  const schema = [{ name: 'root', num_children: columns.length }, ...elements];
  const writer = new ParquetWriter({ writer: bytes, schema });
  const fieldsOf = fieldFinder(columns);
  let [rows, characters] = [0, 0];

  function sendBytes(): void {
    append(bytes.getBytes());
    bytes.index = 0;
  }

  function writeGroup(): void {
    writer.write({
      // The library's dictionaries take -0 for 0. Nobody filters by the least or greatest JSON text or geometry.
      columnData: typed.map(({ name, type, element, values }) => ({
        name,
        data: element === textType.element ? asBytesIfVaried(values) : values,
        ...(type === 'double' && { encoding: 'PLAIN' as const }),
        ...((type === 'json' || type === 'geometry') && { statistics: false }),
      })),
      rowGroupSize: rows,
    });
    sendBytes();
    for (const column of typed) column.values = [];
    [rows, characters] = [0, 0];
  }

  return {
    add(lines) {
      for (const line of lines) {
        const fields = fieldsOf(line);
        for (const column of typed) {
          const stored = fields(column.field);
          if (stored !== column.lastStored) {
            column.lastStored = stored;
            column.lastValue = stored === null ? null : column.toValue(stored);
            if (column.lastValue === undefined) throw outsideParquet(column.name);
          }
          column.values.push(column.lastValue);
        }
        characters += line.length;
        if (++rows * typed.length >= maxGroupValues || characters >= maxGroupCharacters) writeGroup();
      }
    },
    async finish() {
      if (rows > 0) writeGroup();
      for (const [index, element] of elements.entries()) Object.assign(element, typed[index]?.atEnd);
      await writer.finish();
      sendBytes();
      return { asText: columns.filter((_, index) => !types[index]).map(({ name }) => name) };
    },
  };
}

/** Finds the fields of a line, and decodes only those that are asked for. That is faster than splitting it. */
function fieldFinder(
  wanted: readonly Pick<FileColumn, 'field'>[],
): (line: string) => (field: number) => string | null {
  const starts = new Int32Array(Math.max(...wanted.map(({ field }) => field)) + 2);
  let [current, hasEscapes] = ['', false];
  function fieldAt(field: number): string | null {
    const text = current.slice(starts[field], (starts[field + 1] as number) - 1);
    return hasEscapes ? decodeField(text) : text;
  }
  return (line) => {
    current = line;
    hasEscapes = line.includes('\\');
    for (let field = 1; field < starts.length; field++)
      starts[field] = line.indexOf('\t', starts[field - 1]) + 1 || line.length + 1;
    return fieldAt;
  };
}

/** The library is slow to encode texts one by one, but quick to make a dictionary of those that repeat. */
function asBytesIfVaried(texts: unknown[]): unknown[] {
  const sample = texts.slice(0, 1000);
  if (new Set(sample).size < sample.length / 2) return texts;
  return texts.map((text) => (text === null ? null : Buffer.from(text as string)));
}

function outsideParquet(column: string): RedError {
  return new RedError(
    'INVALID_VALUE',
    `Column "${column}" has a time outside the years 1 to 9999, such as infinity. No file was written. ` +
      'Export it as JSON Lines or CSV, or change the mart.',
    { details: { column } },
  );
}
