import { isDeepStrictEqual } from 'node:util';
import type { Redactor } from '@red/surrogate-keys/internal';
import type { CodeChange } from './code-change.js';
import type { CheckedEdit } from './code-edit.js';

/** A match code that names a person is also marked as removed. Codes are never redacted, because rows refer to them. */
export function redactChange(change: CodeChange, redactor: Redactor): CodeChange {
  if (change.subject === 'association') return change;
  if (change.subject === 'category') {
    const { description } = change.entry;
    return description
      ? { ...change, entry: { ...change.entry, description: redactor.text(description, 'shared') } }
      : change;
  }
  if (change.subject === 'code')
    return { ...change, entry: { ...redactTexts(change.entry, redactor), uid: change.entry.uid } };
  const entry = redactTexts(change.entry, redactor);
  return { ...change, entry, removed: change.removed || !isDeepStrictEqual(entry, change.entry) };
}

/** For an edit that is about to be stored. Match codes that name a person are dropped. */
export function redactEdit(edit: CheckedEdit, redactor: Redactor): CheckedEdit {
  return {
    ...edit,
    define: edit.define.map((code) => redactTexts(code, redactor)),
    match: edit.match.filter((match) => isDeepStrictEqual(redactTexts(match, redactor), match)),
  };
}

function redactTexts<Entry extends { readonly code: string }>(entry: Entry, redactor: Redactor): Entry {
  return { ...redactor.json({ ...entry, code: '' }, 'shared'), code: entry.code };
}
