import type { Source, Table, TableDefinition } from '@red/core';
import { type Advice, typeOfFormat } from '@red/core/internal';
import { usableColumnName, usableTableName, words } from '../catalogue/names.js';
import { TypeCheck } from './check-types.js';
import { cannotInfer, chooseKey } from './choose-key.js';
import { chooseType, type TypeChoice } from './choose-type.js';
import type { ColumnProfile } from './column-profile.js';
import type { InferenceNote } from './inference-note.js';
import { type LoadHints, type ProfileOptions, profileSources } from './profile-source.js';
import { notesOn, type ProposedColumn } from './source-notes.js';

export interface Proposal {
  readonly definition: TableDefinition;
  readonly notes: readonly InferenceNote[];
  /** Says what becomes of the values in those columns of `table` that have another type than the proposed one. */
  checkTypes(table: Table): Promise<Advice[]>;
}

/** Proposes one definition that fits all these deliveries, from their records. */
export async function proposeTable(
  sources: readonly Source[],
  options: ProfileOptions & LoadHints & { readonly name?: string | undefined },
): Promise<Proposal> {
  const { asText = false, name = tableName(sources[0]?.fileName) } = options;
  // A repeatable source is a CSV file: its header has all the names, and no value is nested.
  const headerIsEnough = asText && options.key && sources.length === 1 && Object(sources[0]).repeatable;
  const source = await profileSources(
    sources,
    name,
    headerIsEnough ? { ...options, maxRecords: 1 } : options,
  );
  if (source.columns.length === 0)
    throw cannotInfer('the source has no columns', 'Check that it is not empty');
  const key = chooseKey(source, options.key);

  const typed = source.columns.map((profile): ProposedColumn => {
    const inKey = key.includes(profile);
    const nullable = inKey && key.length > 1 && !asText && profile.filled < source.records;
    return { ...typeOf(profile, inKey, asText), profile, inKey, nullable };
  });
  const columns = typed.some(({ format }) => format?.decimalMark) ? typed.map(withDecimalMark) : typed;
  const names = new Map(source.columns.map((each, index) => [each, usableColumnName(each.name, index + 1)]));
  const entries = columns.map(({ profile, type, format, inKey, nullable }) => {
    const own = names.get(profile) as string;
    const optional = profile.present < source.records && (!inKey || nullable);
    const extras = {
      ...(own !== profile.name && { from: profile.name }),
      ...(optional && { optional }),
      ...(nullable && { nullable }),
      ...(format && { format }),
    };
    return [own, Object.keys(extras).length > 0 ? { type, ...extras } : type] as const;
  });
  const definition: TableDefinition = {
    name,
    key: key.map((part) => names.get(part) as string),
    ...(source.isChangeLog && { businessTime: 'timestamp' }),
    columns: Object.fromEntries(entries),
  };
  async function checkTypes(table: Table): Promise<Advice[]> {
    const checks = columns.flatMap(({ profile, type }) => {
      const column = table.columns.find((each) => each.name === names.get(profile));
      return column && column.type !== type ? new TypeCheck(profile, column) : [];
    });
    if (checks.length > 0) await source.check(sources, checks);
    return checks.flatMap((check) => [...check.notes()]);
  }
  return {
    definition,
    checkTypes,
    notes: headerIsEnough ? [] : [...notesOn(source, columns, options)],
  };
}

function typeOf(profile: ColumnProfile, inKey: boolean, asText: boolean): TypeChoice {
  const choice = chooseType(profile);
  const { format } = profile;
  // A declared format, such as a date's pattern, asks for a type.
  const staysText = asText && choice.type !== 'json' && !(format && typeOfFormat(format));
  return staysText || (inKey && choice.type === 'double') ? { type: 'text', format } : choice;
}

/** A load settles the mark without the columns that declare one, so it might then misread the others. */
function withDecimalMark(column: ProposedColumn): ProposedColumn {
  const { type, format, profile } = column;
  const [decimalMark, otherMark] = profile.decimalMarks;
  const isSettled =
    decimalMark && !otherMark && !profile.declared && (type === 'numeric' || type === 'double');
  return isSettled ? { ...column, format: { decimalMark, ...format } } : column;
}

/** `customers_2026-03-01.csv.gz` gives `customers`: the date and the endings differ between deliveries. */
function tableName(fileName: string = ''): string {
  return usableTableName(
    words(fileName.replace(/\.[a-z]+(?:\.gz)?$|\d[\dTZ_.:-]{4,}[\dZ]/gi, ' ')) || 'source',
  );
}
