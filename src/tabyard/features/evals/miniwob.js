// Starts an episode of a MiniWoB++ task, and gives its sentence.
async (seed) => {
  Math.seedrandom(seed);
  core.EPISODE_MAX_TIME = 600000;
  core.startEpisodeReal();
  while (!WOB_TASK_READY) await new Promise(requestAnimationFrame);
  const said = core.getUtterance();
  return said.utterance || said;
};
