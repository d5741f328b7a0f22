import { columnNames } from '@red/connectors/internal';
import type { Column, Table } from '@red/core';
import { foldName } from '@red/core/internal';
import { blocked } from './mirror-errors.js';
import { chosenColumns, heldColumn, type TableFacts, type TablePlan } from './plan-table.js';
import { labelOf, type SourceColumn } from './source-table.js';

/** Matches a source table with the user's own definition, which stays as it is and says which columns are mirrored. */
export function planDeclaredTable(facts: TableFacts, table: Table): TablePlan {
  const { source, choice, before } = facts;
  const refuse = (problem: string): never => {
    throw blocked(`The definition of table "${table.name}" does not fit ${labelOf(source)}: ${problem}`);
  };
  if (table.businessTime !== 'timestamp' || table.events || table.validity || table.domains.length > 0)
    refuse("it needs businessTime: 'timestamp', and can have neither events, validity nor domains");

  const ownNames = columnNames(source.columns);
  const wanted = (column: SourceColumn): string =>
    choice.column(column).name ?? (ownNames.get(column.number) as string);
  const waysToMatch: ((declared: Column, column: SourceColumn) => boolean)[] = [
    ({ name, renamedFrom = name }, column) =>
      [name, renamedFrom].includes(heldColumn(facts, column)?.name ?? ''),
    ({ name, from }, column) => name === wanted(column) || from.includes(column.name),
    ({ name, from }, column) => [name, ...from].map(foldName).includes(foldName(column.name)),
  ];
  const unmatched = new Set(table.columns.filter(({ retired }) => !retired));
  const names = new Map<number, string>();
  const columns = chosenColumns(facts);
  for (const matches of waysToMatch) {
    for (const column of columns.filter(({ number }) => !names.has(number))) {
      const declared = [...unmatched].find((each) => matches(each, column));
      if (!declared) continue;
      unmatched.delete(declared);
      names.set(column.number, declared.name);
      const { personal, visible, asText } = choice.column(column);
      const [wish] = [
        personal && !declared.personal && 'personal: true',
        visible && declared.sensitive && 'sensitive: false',
        asText && declared.type !== 'text' && "type: 'text'",
      ].filter((setting) => setting !== false);
      if (wish) refuse(`the options ask for ${wish} in column "${declared.name}", so declare that`);
    }
  }

  const isLeftOut = ({ name }: Column): boolean =>
    source.columns.some((column) => column.name === name && !choice.column(column).isChosen);
  const dropped = [...unmatched].find(
    (column) => isLeftOut(column) && facts.stored?.columns.every(({ name }) => name !== column.name),
  );
  if (dropped)
    refuse(
      `column "${dropped.name}" is excluded, or dropColumn has removed it. Remove it from the definition`,
    );

  const key = source.key.map((number) => names.get(number));
  if (key.length !== table.key.length || !table.key.every((name) => key.includes(name))) {
    const parts = source.key.map((part) => source.columns.find(({ number }) => number === part)?.name);
    refuse(
      `the source's key is (${parts.join(', ')}). To give the table a new history, use the option rename`,
    );
  }
  // Later a column may be dropped in the source. It is NULL from then on.
  const [lacking] =
    before && before.target.rows !== 'none' ? [] : [...unmatched].filter(({ optional }) => !optional);
  if (lacking)
    refuse(
      `the source has no column "${lacking.name}", or it is generated or excluded. Remove it, or declare it as optional`,
    );
  const { former, stored } = facts;
  if (
    !stored &&
    facts.isFormerCertain &&
    former?.hasErased &&
    !table.references.some((reference) => reference.table === former.table.name)
  )
    refuse(
      `people have been erased from "${former.table.name}", so it needs a reference to that table to keep them out`,
    );
  return { table, names };
}
