// Prints prices.csv, given the folder of the npm package @pydantic/genai-prices. Run it with .ci/prices.
const source = require(process.argv[2]);
const {version} = require(`${process.argv[2]}/package.json`);

// The source matches a name by its start, which would give a new model an older one's price.
// So only the names themselves are taken.
function namesIn(match) {
  if (match.or || match.and) return (match.or ?? match.and).flatMap(namesIn);
  const name = match.equals ?? match.starts_with ?? match.contains;
  return name && /\d/.test(name) && /^[\w.-]+$/.test(name) ? [name] : [];
}

// rowsOf has a row for each size of prompt from which the prices differ.
function rowsOf({prices, constraint}) {
  const starts = new Set([0, ...Object.values(prices).flatMap(price => price.tiers ?? []).map(tier => tier.start)]);
  return [...starts].sort((a, b) => a - b).map(start => {
    const at = price => price?.tiers?.findLast(tier => tier.start <= start)?.price ?? price?.base ?? price;
    const input = at(prices.input_mtok);
    // A provider with no price for its cache charges those tokens as any others.
    return [input, at(prices.output_mtok), at(prices.cache_read_mtok) ?? input, at(prices.cache_write_mtok) ?? input,
      at(prices.cache_write_1h_mtok), start || undefined, constraint?.start_date];
  }).filter(([input]) => input > 0);
}

console.log(`# ${new Date().toISOString().slice(0, 10)} @pydantic/genai-prices ${version} (MIT; see prices.LICENSE)`);
console.log('model,input,output,cache_read,cache_write,cache_write_1h,over_tokens,from');
const listed = new Set();
for (const providerId of ['anthropic', 'openai', 'google']) {
  for (const model of source.findProvider({providerId}).models) {
    const rows = (Array.isArray(model.prices) ? model.prices : [{prices: model.prices}]).flatMap(rowsOf);
    const names = [...new Set([model.id, ...namesIn(model.match)].map(name => name.toLowerCase().replaceAll('.', '-')))]
      .filter(name => !listed.has(name));
    names.forEach(name => listed.add(name));
    if (names.length > 0) rows.forEach(row => console.log([names.join(' '), ...row].join(',')));
  }
}
