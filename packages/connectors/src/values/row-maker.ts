export type Row = Record<string, unknown>;

/** A row of nulls. Its copies share one shape, and have each name as an own property, even `__proto__`. */
function emptyRow(header: readonly string[]): Row {
  return Object.fromEntries(header.map((name) => [name, null]));
}

/** Makes rows that have every name of the header, with null for a missing value. */
export function rowMaker(header: readonly string[]): (valueAt: (index: number) => unknown) => Row {
  const empty = emptyRow(header);
  return (valueAt) => {
    const row = { ...empty };
    for (let index = 0; index < header.length; index++) row[header[index] as string] = valueAt(index) ?? null;
    return row;
  };
}
