# An invented morning in an invented lab. Each line is [speaker, text].
en:
  name: Birdsong Lab
  people: {Professor: "1001", Student: "1002"}
  group:
    - [Professor, "Today's topic: How we evaluate the birdsong classifier for the paper."]
    - [Student, "@analyst_bot accuracy is 94% on a random split, but only 71% in a forest that it has never heard. Why?"]
    - [analyst, "I checked which clips share a recorder. The model has learnt the microphones, so I recommend splitting by recording site."]
    - [Professor, "@critic_bot is that enough?"]
    - [critic, "I disagree. Three of the 40 species make up half the clips, so accuracy hides the rare birds."]
    - [Professor, "The rare birds are the reason for this paper. A score that hides them is no use to us."]
    - [Professor, "Decision: the birdsong classifier is evaluated on held-out recording sites, never on a random split."]
    - [Professor, "We'll go with macro F1 as the headline metric of the paper."]
    - [Professor, "Student, please rerun both baselines on the site split by next Friday."]
    - [Student, "Will do."]
    - [critic, "One question is still open: Should the night recordings be scored separately?"]
  terminal:
    - [Professor, "Plot the confusion matrix for the paper."]
    - [analyst, "Done. I saved it as confusion.png."]
    - [Professor, "No, that's wrong. Always save figures as PDF, never as PNG."]
    - [analyst, "Understood. I saved it as confusion.pdf."]
ko:
  name: 새소리 연구실
  people: {교수: "1001", 학생: "1002"}
  group:
    - [교수, "오늘 안건: 새소리 분류기의 평가 방법"]
    - [학생, "@analyst_bot 무작위 분할에서는 정확도가 94%인데, 처음 듣는 숲에서는 71%입니다. 왜 그럴까요?"]
    - [analyst, "같은 녹음기로 찍힌 클립을 확인했습니다. 모델이 마이크를 외운 것이니 녹음 장소 단위 분할을 권합니다."]
    - [교수, "@critic_bot 그걸로 충분할까요?"]
    - [critic, "저는 반대합니다. 40종 가운데 3종이 클립의 절반이라, 정확도만 보면 희귀종이 가려집니다."]
    - [교수, "이 논문의 핵심은 희귀종입니다. 희귀종을 가리는 점수는 쓸모가 없습니다."]
    - [교수, "새소리 분류기는 학습에 쓰지 않은 녹음 장소에서 평가하기로 합시다."]
    - [교수, "논문의 대표 지표는 macro F1으로 결정합니다."]
    - [교수, "학생은 다음 주 금요일까지 베이스라인 두 개를 다시 돌려 주세요."]
    - [학생, "네, 알겠습니다."]
    - [critic, "남은 질문: 야간 녹음은 따로 채점해야 할까요?"]
  terminal:
    - [교수, "논문에 넣을 혼동 행렬을 그려 줘."]
    - [analyst, "confusion.png로 저장했습니다."]
    - [교수, "아니, 틀렸어. 그림은 PNG 말고 항상 PDF로 저장해."]
    - [analyst, "알겠습니다. confusion.pdf로 저장했습니다."]
