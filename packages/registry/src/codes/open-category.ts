import { type Database, migrate } from '@red/core';
import { checkInput, compareText, deepCopy } from '@red/core/internal';
import { checkNameLength } from '../limits.js';
import { storableName } from '../schemas.js';
import { CodeCategory } from './code-category.js';
import { editCategory } from './edit-category.js';
import type { CategoryEntry } from './model/code-change.js';
import { type CategoryDefinition, codeSchemas, type EditOptions } from './model/code-edit.js';
import { requireBook } from './read-book.js';
import { codesFormat } from './store/postgres/codes-format.js';
import { withCodeStore } from './store/store-of.js';

/** A category in the result of `listCodeCategories`. */
export interface CategoryInfo extends CategoryEntry {
  readonly name: string;
  readonly codeCount: number;
}

/**
 * Given a definition, creates or extends a category. Given a name, opens one that exists.
 *
 * @example const country = await codeCategory(db, { name: 'country', codes: ['DE', 'FR'] });
 */
export async function codeCategory(
  db: Database,
  definition: string | CategoryDefinition,
  options?: EditOptions,
): Promise<CodeCategory> {
  await migrate(db, codesFormat);
  if (typeof definition === 'string') {
    checkInput(storableName, definition, 'The code category');
    await withCodeStore(db, (store) => requireBook(db, store, definition));
    return new CodeCategory(db, definition);
  }
  const checked = checkInput(codeSchemas().definition, definition, 'The code category');
  const { name, codes, matches, associations, ...settings } = checked;
  checkNameLength(name, "the category's name");
  await editCategory(db, name, { define: codes, match: matches, associate: associations }, options, settings);
  return new CodeCategory(db, name);
}

/** Lists all code categories, sorted by name. */
export async function listCodeCategories(db: Database): Promise<CategoryInfo[]> {
  await migrate(db, codesFormat);
  return withCodeStore(db, async (store) => {
    const categories: CategoryInfo[] = [];
    for (const name of (await store.categoryNames()).sort(compareText)) {
      const { settings, codes } = await requireBook(db, store, name);
      categories.push({ name, ...deepCopy(settings as CategoryEntry), codeCount: codes.size });
    }
    return categories;
  });
}
