/** Follows a list's tokens to its end. `readPage` gets the option `page`. */
export async function allPages(size, readPage) {
  const pages = [await readPage({ size })];
  while (pages.at(-1).next) pages.push(await readPage({ size, after: pages.at(-1).next }));
  return pages;
}
