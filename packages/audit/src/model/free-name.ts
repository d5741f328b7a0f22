import { identifierProblem } from '@red/core/internal';

/** The first name that is not taken: `name`, `name_2`, `name_3` and so on. Each is cut to Postgres's length limit. */
export function freeName(wanted: string, taken: ReadonlySet<string>): string {
  for (let attempt = 1; ; attempt++) {
    const suffix = attempt === 1 ? '' : `_${attempt}`;
    const characters = [...wanted];
    while (identifierProblem(characters.join(''), suffix.length)) characters.pop();
    const name = characters.join('') + suffix;
    if (!taken.has(name)) return name;
  }
}
