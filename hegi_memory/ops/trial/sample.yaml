# An invented morning in an invented lab. Each line is [speaker, text].
group:
  - [Professor, "Today's topic: how we evaluate the birdsong classifier for the paper."]
  - [Student, "@analyst_bot accuracy is 0.94 on a random split, but 0.71 on a forest it has never heard. Why?"]
  - [analyst, "The model has learnt the microphones. I recommend splitting by recording site, so that no site is in both sets."]
  - [Professor, "@critic_bot is that enough?"]
  - [critic, "I disagree that it is enough. Three of the 40 species make up half the clips, so accuracy hides the rare birds."]
  - [Student, "The rarest species has only 12 clips."]
  - [Professor, "Decision: the birdsong classifier is evaluated on held-out recording sites, never on a random split."]
  - [Professor, "We'll go with macro F1 as the headline metric of the paper."]
  - [Professor, "Student, please rerun both baselines on the site split by Friday."]
  - [Student, "Will do."]
  - [critic, "One question is still open: should the night recordings be scored separately?"]
terminal:
  - [Professor, "Plot the confusion matrix for the paper."]
  - [analyst, "Done. I saved it as confusion.png."]
  - [Professor, "No, that's wrong. Always save figures as PDF, never as PNG."]
  - [analyst, "Understood. I saved it as confusion.pdf."]
