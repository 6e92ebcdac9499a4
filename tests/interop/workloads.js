// What each kind of model is fed. A workload takes a runtime and a session, and gives a function
// that does one run and returns the values to compare. Also runs in the browser.

const count = (dims) => dims.reduce((a, b) => a * b, 1);
const floats = (ort, dims, valueAt = () => 0) =>
  new ort.Tensor(
    'float32',
    new Float32Array(count(dims)).map((_, i) => valueAt(i)),
    dims,
  );
const integers = (ort, dims, valueAt) =>
  new ort.Tensor(
    'int64',
    new BigInt64Array(count(dims)).map((_, i) => BigInt(valueAt(i))),
    dims,
  );
const noise = (i) => (((Math.imul(i + 1, 0x9e3779b1) >>> 0) * 40503) % 65537) / 32768 - 1;

const once = (session, feeds) => async () =>
  (await session.run(feeds))[session.outputNames[0]].data;

// Dark strokes on a light ground, in which a detector finds text.
const picture = (height, width) => (ort, session) => {
  const pixel = (i) => {
    const [x, y] = [i % width, Math.floor(i / width) % height];
    const isInk = y % 48 > 12 && y % 48 < 36 && noise((x >> 2) + 97 * (y >> 3)) > 0.1;
    return (isInk ? -0.8 : 0.8) + 0.1 * noise(i);
  };
  return once(session, { [session.inputNames[0]]: floats(ort, [1, 3, height, width], pixel) });
};

const text = (tokens) => (ort, session) =>
  once(session, {
    input_ids: integers(ort, [1, tokens], (i) =>
      i === 0 ? 101 : i === tokens - 1 ? 102 : 2000 + ((i * 37) % 3000),
    ),
    attention_mask: integers(ort, [1, tokens], () => 1),
    token_type_ids: integers(ort, [1, tokens], () => 0),
  });

const caches = (session) => session.inputNames.filter((name) => name.startsWith('past_key_values'));
const emptyCaches = (ort, session, heads) =>
  Object.fromEntries(caches(session).map((name) => [name, floats(ort, [1, heads, 0, 64])]));
const presentOf = (outputs, name) => outputs[name.replace('past_key_values', 'present')];

// The prompt and 16 more tokens, with the cache fed back as transformers.js does.
const transcript = (ort, session) => {
  const sound = floats(ort, [1, 1500, 384], noise);
  return async () => {
    const past = emptyCaches(ort, session, 6);
    const all = [];
    for (let step = 0; step <= 16; step++) {
      const tokens = step === 0 ? [50258, 50259, 50359, 50363] : [300 + 53 * step];
      const outputs = await session.run({
        ...past,
        input_ids: integers(ort, [1, tokens.length], (i) => tokens[i]),
        encoder_hidden_states: sound,
        use_cache_branch: new ort.Tensor('bool', [step > 0], [1]),
      });
      for (const name of caches(session))
        if (step === 0 || name.includes('decoder')) past[name] = presentOf(outputs, name);
      all.push(...centred(outputs.logits.data.subarray(0, 500)));
    }
    return all;
  };
};

// One more token after a prompt of 128.
const token = async (ort, session) => {
  let past = emptyCaches(ort, session, 3);
  let length = 0;
  async function step(tokens) {
    length += tokens;
    const outputs = await session.run({
      ...past,
      input_ids: integers(ort, [1, tokens], (i) => 250 + (((length + i) * 37) % 900)),
      attention_mask: integers(ort, [1, length], () => 1),
    });
    past = Object.fromEntries(caches(session).map((name) => [name, presentOf(outputs, name)]));
    return outputs.logits;
  }
  await step(128);
  return async () => centred((await step(1)).data.subarray(0, 2000));
};

// One frame more, with the state fed back.
const speech = (ort, session) => {
  const isLegacy = session.inputNames.includes('h');
  const state = isLegacy
    ? { h: floats(ort, [2, 1, 64]), c: floats(ort, [2, 1, 64]) }
    : { state: floats(ort, [2, 1, 128]) };
  const input = floats(
    ort,
    [1, isLegacy ? 1536 : 512],
    (i) => 0.3 * Math.sin(i / 9) * Math.sin(i / 61) + 0.02 * noise(i),
  );
  const sr = integers(ort, [], () => 16000);
  return async () => {
    const outputs = await session.run({ input, sr, ...state });
    for (const name of Object.keys(state)) state[name] = outputs[isLegacy ? `${name}n` : 'stateN'];
    return Object.values(state)[0].data;
  };
};

const PHONEMES = [50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 4];

// The loudness of each twentieth. Neither a waveform's phase nor its exact length survives rounding.
function envelopeOf(samples) {
  const powers = new Float64Array(20);
  for (let i = 0; i < samples.length; i++)
    powers[Math.floor((20 * i) / samples.length)] += samples[i] ** 2;
  return powers.map(Math.sqrt);
}

// An offset to all of a token's logits changes nothing.
function centred(logits) {
  const mean = logits.reduce((a, b) => a + b) / logits.length;
  return logits.map((logit) => logit - mean);
}

export const WORKLOADS = {
  text: text(128),
  sentence: text(16),
  spectrogram: (ort, session) =>
    once(session, {
      input_features: floats(
        ort,
        [1, 80, 3000],
        (i) => 0.5 * Math.sin((i % 3000) / 17 + i / 9000) + 0.2 * noise(i),
      ),
    }),
  transcript,
  token,
  // Without noise, it always says the same.
  piper: (ort, session) =>
    once(session, {
      input: integers(ort, [1, 61], (i) => (i % 2 ? 0 : 14 + ((i * 7) % 25))),
      input_lengths: integers(ort, [1], () => 61),
      scales: floats(ort, [3], (i) => i % 2),
    }),
  kokoro(ort, session) {
    const run = once(session, {
      input_ids: integers(ort, [1, PHONEMES.length + 2], (i) => PHONEMES[i - 1] ?? 0),
      style: floats(ort, [1, 256], (i) => 0.1 * noise(i)),
      speed: floats(ort, [1], () => 1),
    });
    return async () => envelopeOf(await run());
  },
  page: picture(480, 640),
  line: picture(48, 320),
  word: picture(48, 192),
  scene: picture(320, 320),
  photo: picture(224, 224),
  speech,
};

/** The size of the difference, over that of `expected`. */
export function errorOf(actual, expected) {
  if (actual.length !== expected.length) return Infinity;
  let [noisePower, power] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    noisePower += (actual[i] - expected[i]) ** 2;
    power += expected[i] ** 2;
  }
  return Math.sqrt(noisePower / power);
}
