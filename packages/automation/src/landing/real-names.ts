import { concealedName, isConcealed } from '@red/surrogate-keys/internal';

/**
 * A file that is named after an erased person is recorded under a digest of its name. Returns a function that turns
 * such a digest back into the name of a file in the folder. `list` is called only if a digest turns up.
 */
export function realNames(list: () => readonly string[]): (stored: string) => string {
  let byDigest: Map<string, string> | undefined;
  return (stored) => {
    if (!isConcealed(stored)) return stored;
    byDigest ??= new Map(list().map((name) => [concealedName(name), name]));
    return byDigest.get(stored) ?? stored;
  };
}
