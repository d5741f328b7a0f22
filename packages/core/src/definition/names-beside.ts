/** Names for these columns that differ from RED's own in a result. One that does not gets `_` at its end. */
export function namesBeside(own: readonly string[], columns: readonly { readonly name: string }[]): string[] {
  const taken = new Set([...own, ...columns.map(({ name }) => name)]);
  return columns.map(({ name }) => {
    let free = name;
    while (own.includes(name) && taken.has(free)) free += '_';
    return free;
  });
}
