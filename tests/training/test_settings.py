from dcn_keras import QuestionAnswerer


def test_wrapped_pretrained_encoder_gets_fine_tuning_learning_rates(bundled, rows):
    config = QuestionAnswerer(bundled.model, bundled.tokenizer).batches(rows).config
    assert config.learning_rate * config.pretrained_scale < 1e-4
    assert config == bundled.batches(rows).config


def test_new_model_gets_fine_tuning_settings_only_after_fit(rows):
    qa = QuestionAnswerer.from_config("tiny", rows, head="linear")
    assert QuestionAnswerer(qa.model, qa.tokenizer).batches(rows).config.learning_rate == 1e-3
    assert qa.batches(rows).config.learning_rate == 5e-3
    qa.fit(rows, max_steps=1, verbose=0)
    assert qa.batches(rows).config.learning_rate == 3e-4
