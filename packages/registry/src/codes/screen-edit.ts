import { isDeepStrictEqual } from 'node:util';
import type { Transaction } from '@red/core';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import type { CheckedEdit } from './model/code-edit.js';
import { redactTexts } from './model/redact-change.js';

/** Redacts the keys of erased people in an edit before it is stored. Match codes that hold such a key are dropped. */
export async function screenEdit<Described extends { readonly description?: string | undefined }>(
  tx: Transaction,
  edit: CheckedEdit,
  settings: Described,
  user: string | undefined,
): Promise<{ edit: CheckedEdit; settings: Described; user: string | undefined }> {
  const redactor = await erasedKeysIn(tx, [edit.define, edit.match, settings.description, user]);
  if (redactor.isEmpty) return { edit, settings, user };
  return {
    edit: {
      ...edit,
      define: edit.define.map((code) => redactTexts(code, redactor)),
      match: edit.match.filter((match) => isDeepStrictEqual(redactTexts(match, redactor), match)),
    },
    settings: {
      ...settings,
      description: settings.description && redactor.text(settings.description, 'shared'),
    },
    user: user && redactor.text(user, 'any'),
  };
}
