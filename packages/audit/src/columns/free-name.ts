import { identifierProblem } from '@red/core/internal';

/** The wanted name, or else the first of `name_2`, `name_3` … that is free, each cut to what Postgres keeps. */
export function freeName(wanted: string, taken: ReadonlySet<string>): string {
  for (let attempt = 1; ; attempt++) {
    const suffix = attempt === 1 ? '' : `_${attempt}`;
    const characters = [...wanted];
    while (identifierProblem(characters.join(''), suffix.length)) characters.pop();
    const name = characters.join('') + suffix;
    if (!taken.has(name)) return name;
  }
}
