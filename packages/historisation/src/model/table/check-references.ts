import { RedError, type Table, type ValueType } from '@red/core';

const numbers: readonly ValueType[] = ['integer', 'bigint', 'numeric'];

/** A reference finds its parent by the text of the key, so both types must write equal values as the same text. */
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
      // A stored parent is not checked against its children, so that it can be widened before them.
      const isNewParent = parent === table && !others.some((other) => other.name === table.name);
      if (!parent || (child !== table && !isNewParent)) continue;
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
