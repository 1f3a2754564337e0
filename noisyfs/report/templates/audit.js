// Each play button is followed by its clip. A clip that an earlier row holds is named, not repeated.
let playing = null;

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".play");
  if (!button) return;
  const clip = button.nextElementSibling;
  if (!clip.paused) return clip.pause();
  if (!clip.src) clip.src = document.getElementById(clip.dataset.same).src;
  clip.currentTime = 0;
  clip.play().catch(() => {}); // refused only when another clip has stopped it
});

// Media events do not bubble, so they are caught on their way down.
document.addEventListener("play", ({ target }) => {
  if (playing !== target) playing?.pause();
  playing = target;
  target.previousElementSibling.ariaPressed = "true";
}, true);
document.addEventListener("pause", ({ target }) => {
  target.previousElementSibling.ariaPressed = "false";
}, true);
