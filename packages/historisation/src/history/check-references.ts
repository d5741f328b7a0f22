import { RedError, type Table, type ValueType } from '@red/core';

const numbers: readonly ValueType[] = ['integer', 'bigint', 'numeric'];

/** A reference finds its parent by the text of the key, so the types must spell equal values alike. */
export function checkReferences(table: Table, others: readonly Table[]): void {
  const tables = new Map([...others, table].map((each) => [each.name, each]));
  const typesOf = ({ columns }: Table, names: readonly string[]): string =>
    names
      .map((name) => columns.find((column) => column.name === name)?.type as ValueType)
      .map((type) => (numbers.includes(type) ? 'a number' : type))
      .join(', ');

  for (const child of tables.values()) {
    for (const { name, table: parentName, columns } of child.references) {
      const parent = tables.get(parentName);
      // Of two tables that are widened one after the other, the parent goes first.
      if (
        !parent ||
        (child !== table && (parent !== table || others.some((other) => other.name === table.name)))
      )
        continue;
      const [held, key] = [typesOf(child, columns), typesOf(parent, parent.key)];
      if (held === key) continue;
      throw new RedError(
        'INVALID_DEFINITION',
        `The reference "${name}" of table "${child.name}" holds (${held}), but the key of "${parent.name}" is ` +
          `(${key}). Nothing was changed. Give both the same types.`,
      );
    }
  }
}
