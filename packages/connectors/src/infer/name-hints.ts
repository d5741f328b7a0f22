import { words } from '../catalogue/names.js';

/** What a column's name suggests. The values alone cannot tell a postal code from an amount. */
export interface NameHints {
  /** It names a row, of this table or of another. */
  readonly isKeyLike: boolean;
  /** Its digits are a code, with which nobody calculates. */
  readonly isCode: boolean;
  /** It is counted or measured, so it is unique only by accident. */
  readonly isMeasure: boolean;
  /** It may have a fraction tomorrow, even if it has none today. */
  readonly isMoney: boolean;
  /** It tells apart the rows of one thing, such as its years or an order's lines. */
  readonly isStep: boolean;
  readonly isDate: boolean;
  /** It describes a row, and may change. */
  readonly isDescription: boolean;
  readonly isPersonal: boolean;
}

const anyOf = (list: string): string => `(?:${list.trim().split(/\s+/).join('|')})`;
const hasWord = (list: string): RegExp => new RegExp(`(?:^|_)${anyOf(list)}(?:_|\\d|$)`);
const endsIn = (list: string): RegExp => new RegExp(`(?:^|_)${anyOf(list)}(?:_?\\d)?$`);

const phone = '(?:tele|cell)?phone(?:number)? tel telefon mobile fax';
const postal = 'zip(?:code)? post(?:al)?_?code plz';
const personNumber = 'ssn iban passport social_security national_id (?:credit_?)?card_(?:no|number)';

const keyLike = endsIn(
  'id key code no nr num number sku uuid guid isbn isin ean gtin symbol ticker iso iata icao',
);
const contact = hasWord(`${phone} ${postal}`);
const code = endsIn(`${phone} ${postal} ${personNumber} code sku isbn ean upc gtin fips geoid version`);
const numberOfThing =
  /(?:^|_)(?:account|serial|tax|vat|phone|telephone|mobile|fax|passport|iban)_(?:no|nr|num|number)$/;
const moneyWords = 'amount price balance cost fee salary wage revenue rate betrag preis';
const money = endsIn(`${moneyWords} usd eur gbp`);
const measure = hasWord(
  `${moneyWords} total sum count qty quantity units value score weight height length size age population sales ` +
    'percent pct share lat latitude lon lng longitude',
);
const step = endsIn(
  'year quarter month week day date period time hour line pos position seq sequence version',
);
const description = hasWord(
  'description comments? notes? remarks? text title label message address street status url',
);
const personal = [
  endsIn(`e?_?mail(?:_?address)? ${phone} ${personNumber} dob ip ip_?addr(?:ess)? address(?:_?line)? street`),
  hasWord('(?:first|last|middle|given|family|full|maiden|nick|user|sur|fore|vor|nach)_?name'),
  hasWord('birth_?(?:date|day) date_of_birth born geburtsdatum'),
  /^(?:(?:customer|client|employee|person|contact|patient|member|student|owner|author)_?)?name$/,
  /(?:phone|mobile|fax|passport)_(?:no|nr|num|number)$/,
];

export function hintsOfName(given: string): NameHints {
  const name = words(given.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2'));
  const isKeyLike = keyLike.test(name) && !contact.test(name);
  return {
    isKeyLike,
    isCode: code.test(name) || numberOfThing.test(name),
    isMeasure: !isKeyLike && !step.test(name) && measure.test(name),
    isMoney: money.test(name),
    isStep: step.test(name),
    isDate: hasWord('date datum day').test(name),
    isDescription: !isKeyLike && (description.test(name) || contact.test(name)),
    isPersonal: personal.some((pattern) => pattern.test(name)),
  };
}
