import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from './support/child-process.js';
import { manualPages } from './support/manual-pages.js';

const text = (path) => readFileSync(join(root, path), 'utf8');
const prose = (path) => text(path).replace(/^```.*?^```/gms, '');
const matches = (content, pattern) => [...content.matchAll(pattern)].map((match) => match[1] ?? match[2]);

const filesIn = (folder) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => join(folder, file));
const sourceFiles = readdirSync(join(root, 'packages')).flatMap((name) => filesIn(`packages/${name}/src`));
const testFiles = [
  'test',
  ...readdirSync(join(root, 'packages')).map((name) => `packages/${name}/test`),
].flatMap(filesIn);
const codeList = 'packages/core/src/error-code.ts';
const source = sourceFiles
  .filter((file) => file !== codeList)
  .map(text)
  .join('\n');

/** Many codes reach `RedError` through a function, so every text of their shape counts. These are other things. */
const notCodes =
  /^(?:HANDSHAKE_NO_SSL_SUPPORT|ERR_.*|RED_.*|(?:FIXED_LEN_)?BYTE_ARRAY|TIMESTAMP_MICROS|DATABASE_URL|IDENTIFY_SYSTEM|DICTIONARY_PAGE|NO_ANSWER|PAD_CHAR_TO_FULL_LENGTH|QUERY_FAILED|CONNECTION_CLOSED|TRANSACTION_ROLLED_BACK|UNSAFE_TRANSACTION)$/;
const codesIn = (content) => matches(content, /`([A-Z]{2,}(?:_[A-Z]+)*)`/g);

test('the page of errors has every code of the source, and no other', () => {
  const listed = codesIn(prose('docs/reference/errors.md'));
  const raised = matches(source, /'([A-Z]{2,}(?:_[A-Z]+)+)'|RedError\(\s*'([A-Z]+)'/g);
  expect(new Set(raised.filter((code) => !notCodes.test(code) && !listed.includes(code)))).toEqual(new Set());
  expect(listed.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

test('the type ErrorCode has the codes that the page of errors lists as thrown, and no other', () => {
  const [thrown] = prose('docs/reference/errors.md').split('## Codes that are not thrown');
  expect(matches(text(codeList), /'(\w+)'/g)).toEqual([...new Set(codesIn(thrown))].sort());
});

test('the page of errors leads to pages that explain its codes', () => {
  const rows = [...prose('docs/reference/errors.md').matchAll(/^\| \[.*?\]\(([\w./-]+\.md).*?\) \|(.*)/gm)];
  const unexplained = rows.flatMap(([, page, codes]) =>
    codesIn(codes).filter((code) => !text(`docs/reference/${page}`).match(`[\`']${code}[\`']`)),
  );
  expect([rows.length > 0, unexplained]).toEqual([true, []]);
});

test('every link leads to a file, and to a heading that it has', () => {
  const anchors = (path) =>
    matches(prose(path), /^#+ (.*)/gm).map((title) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const readmes = readdirSync(join(root, 'packages')).map((name) => `packages/${name}/README.md`);
  const broken = ['README.md', 'CHANGELOG.md', ...readmes, ...manualPages].flatMap((page) =>
    matches(prose(page), /\]\((?!https?:)(.*?)\)/g)
      .filter((link) => {
        const [file, anchor] = link.split('#');
        const target = file ? join(dirname(page), file) : page;
        return !existsSync(join(root, target)) || (anchor && !anchors(target).includes(anchor));
      })
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the index leads to every page', () => {
  const linked = matches(text('docs/README.md'), /\]\((.*?)\)/g).map((link) => `docs/${link}`);
  expect(manualPages.filter((page) => !linked.includes(page))).toEqual(['docs/README.md']);
});

test('the pages for contributors name only files that exist', () => {
  const pages = manualPages.filter((page) => page.startsWith('docs/contributing/'));
  const missing = matches(pages.map(text).join('\n'), /`([\w/.-]+\.ts)`/g).filter(
    (name) =>
      !existsSync(join(root, name)) &&
      ![...sourceFiles, ...testFiles].some((path) => `/${path}`.endsWith(`/${name}`)),
  );
  expect(missing).toEqual([]);
});
