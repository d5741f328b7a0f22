import { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type CategoryDefinition, codeCategory, listCodeCategories } from '@red/registry';
import type { ApplyContext } from './planned-change.js';

/** Adds and updates the codes that the definition lists. Other codes stay, because people also add codes by hand. */
export async function applyCodes({ db, warehouse, options: { user }, step }: ApplyContext): Promise<void> {
  const known = new Set((await listCodeCategories(db)).map(({ name }) => name));

  function edit(definition: CategoryDefinition): Promise<void> {
    const { name } = definition;
    return step(async () => {
      const existed = known.has(name);
      const before = existed ? (await (await codeCategory(db, name)).history()).length : 0;
      const category = await codeCategory(db, definition, { replace: true, user });
      const count = (await category.history()).length - before;
      known.add(name);
      if (count === 0) return undefined;
      const summary = `${existed ? `Add or change ${count} of the entries of` : 'Create'} code category "${name}"`;
      return { kind: 'codes', name, action: existed ? 'change' : 'create', summary };
    });
  }

  // Associations come in a second pass, because one may refer to a category that is listed later.
  for (const { associations: _, ...category } of warehouse.codes) await edit(category);
  for (const { name, associations } of warehouse.codes) if (associations) await edit({ name, associations });

  for (const table of warehouse.tables) {
    const column = table.columns.find(({ codes }) => codes !== undefined && !known.has(codes));
    if (!column) continue;
    const codes = remedy.phrased('codes in the definition', remedy.setting('codes'));
    throw new RedError(
      'UNKNOWN_CODE_CATEGORY',
      advise`Column "${column.name}" of table "${table.name}" has the codes "${column.codes as string}", and there is no such category. Nothing was changed. Add it to ${codes}.`,
      { details: { category: column.codes } },
    );
  }
}
